"""How Sphinx builds the course and the manual for the site. `make manual` runs it, and `make site` includes that.

gathering.py   copies README.md, CHANGELOG.md, docs/ and demos/ into Sphinx's source folder, which is under build/
lessons.py     gives each lesson's page its pictures and its links
docstrings.py  lets autodoc read our docstrings, which are plain text
signatures.py  gives autodoc each signature as the source spells it
"""

import sys
from pathlib import Path

from pygments.lexers import TextLexer
from sphinx.application import Sphinx

import cleargrad

sys.path.insert(0, str(Path(__file__).parent))

project, release = "cleargrad", cleargrad.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
extensions += ["gathering", "lessons", "docstrings", "signatures"]
default_role = "literal"  # `single backticks` mean code, as in Markdown
smartquotes = False
myst_heading_anchors = 6  # links to headings are written as a git host spells them

autodoc_member_order = "bysource"
# A class lists what it inherits, except from these, which have documentation of their own.
autodoc_default_options = {
    "members": True,
    "inherited-members": "Module, ndarray, BaseException",
    "undoc-members": True,
}
python_use_unqualified_type_names = True
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    # A lesson runs in the folder that it is in, and writes there. So these are copies.
    "examples_dirs": ["../scripts/course", "../scripts/beyond"],
    "gallery_dirs": ["course", "beyond"],
    "filename_pattern": r"(?<!_jax)\.py$",  # all are run, except what needs JAX
    "within_subsection_order": "FileNameSortKey",
    "image_scrapers": ["lessons.show_saved_files"],
    "capture_repr": (),  # a page shows what the script prints, and no more
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,  # that page would load its scripts from other hosts
    "min_reported_time": sys.maxsize,
    "show_signature": False,
}

html_theme = "furo"
html_title = "cleargrad"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
html_theme_options = {"top_of_page_buttons": []}

# The same links as in viz/site/site.js, from the manual's own folder.
PAGES = {
    "../": "Playground",
    "../derivatives.html": "Derivatives",
    "../scratchpad.html": "Scratchpad",
    "course/index.html": "Course",
    "index.html": "Manual",
}


def add_the_sites_navigation(_app: Sphinx, page: str, _template: str, context: dict, _tree: object) -> None:
    """Furo has a bar at the top for an announcement, which here links to the site's other pages."""
    up, current = "../" * page.count("/"), "Course" if page.startswith(("course/", "beyond/")) else "Manual"
    links = "".join(
        f'<a href="{up}{path}"{" aria-current=page" if name == current else ""}>{name}</a>'
        for path, name in PAGES.items()
    )
    context["theme_announcement"] = f'<nav id="site" aria-label="The site"><strong>cleargrad</strong>{links}</nav>'
    context["favicon_url"] = "data:,"  # or else a browser asks the root of the host for an icon


def setup(app: Sphinx) -> None:
    app.add_lexer("pdb", TextLexer)
    app.connect("html-page-context", add_the_sites_navigation)
