"""The playground imports `as_json` from here. It is defined in saving/files.py."""

from .saving.files import as_json, load

__all__ = ["as_json", "load"]
