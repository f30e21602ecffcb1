"""The manual as a site: `make docs`. Its source folder is the repository's root, so one link serves both."""

import re
import shutil
from pathlib import Path

import causaltime

project = html_title = "causaltime"
release = causaltime.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "**/node_modules"]
myst_heading_anchors = 4
highlight_language = "none"
smartquotes = False
suppress_warnings = ["misc.highlighting_failure"]  # JSON that is cut short with an ellipsis.

autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False


def add_menu(app, page, source):
    """The menu is the README's list of pages, so a page that the README leaves out is an error."""
    if page == root_doc:
        for caption, text in re.findall(r"^### (.+)\n((?:(?!#).*\n)*)", source[0], re.MULTILINE):
            pages = "\n".join(re.findall(r"\]\(([^)]+)\.(?:md|rst)\)", text))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{pages}\n```\n"


def skip_helpers(app, what, name, member, skip, options):
    """The input types have methods that only the engine calls."""
    return skip or (what == "class" and not name.startswith(("to_", "plot_")))


def convert_docstring(app, what, name, member, options, lines):
    """Docstrings mark code as Markdown does. The module's own is left out, as the library's page says the same."""
    lines[:] = [] if what == "module" else [re.sub(r"`(.+?)`", r"\\ ``\1``\\ ", line) for line in lines]


def add_index(app, error):
    if not error:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_menu)
    app.connect("autodoc-skip-member", skip_helpers)
    app.connect("autodoc-process-docstring", convert_docstring)
    app.connect("build-finished", add_index)
