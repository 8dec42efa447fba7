import re
from dataclasses import asdict
from importlib.resources import files

from cleargrad.viz.playground.settings import LIVE, Settings


def test_every_setting_has_a_check_that_accepts_its_default_as_a_link_writes_it():
    defaults = asdict(Settings())
    link = {name: ",".join(map(str, each)) if isinstance(each, tuple) else str(each) for name, each in defaults.items()}
    assert Settings().changed(link) == Settings().changed(defaults) == Settings()


def test_every_menu_and_every_live_name_is_a_setting():
    """Python ignores names that are not settings, so a misspelt menu would do nothing."""
    script = files("cleargrad.viz.playground").joinpath("controls.js").read_text(encoding="utf-8")
    menus = re.findall(r"^  (\w+): \{\n    title:", script, re.MULTILINE)
    assert "lr" in menus and {*menus, *LIVE} <= asdict(Settings()).keys()
