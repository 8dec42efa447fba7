"""Saves a sheet and its key together, since a new sheet beside an old key would be worse than none."""

import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def key_path(sheet: Path) -> Path:
    """sheet-key.html for sheet.html."""
    return sheet.with_stem(f"{sheet.stem}-key")


def save_together(texts: Mapping[Path, str]) -> None:
    """Write each text to its path. Files that are there already are replaced only once all the new ones are whole."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            if path.is_dir():
                raise OSError("it is a folder")
            if path.exists():
                path.open("a").close()  # fails if it is read-only, or on Windows if another program holds it
            if not path.parent.exists():
                path.parent.mkdir(parents=True)
            drafts[path] = path.resolve().with_name(f".{uuid.uuid4().hex}.tmp")
            drafts[path].write_bytes(text.encode())
        for path, draft in drafts.items():
            os.replace(draft, path.resolve())
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):  # it has been renamed, or could not be made
                draft.unlink()
