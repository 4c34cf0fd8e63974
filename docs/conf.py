"""How Sphinx makes a site of the README, the changelog and docs/. `make docs` runs it.

The source folder is the repository's root, so that links between the pages, and from them to the
samples, are the same in the site as in Markdown.
"""

import shutil
from pathlib import Path

# The navigation, in the order that a newcomer needs. A page that is not named here comes last.
NAVIGATION = {
    "Start here": "tutorial glossary migration",
    "Log a training": "writing tables parameters recording graphs",
    "Look at the results": "watching viewing command scripts diff reading analysis",
    "Larger setups": "trainings remote",
    "Reference": "reference/python reference/subpackages reference/commands guarantees performance",
    "About eventio": "../CHANGELOG format architecture ../CONTRIBUTING",
}

project = "eventio"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
smartquotes = False  # it would turn an option's two hyphens into a dash

html_theme = "furo"
html_title = "eventio"
html_copy_source = False
html_show_copyright = False
html_use_index = False


def add_navigation(app, name, source):
    """Append the navigation to the front page, so that the README itself stays plain Markdown."""
    if name != root_doc:
        return
    unplaced = app.env.found_docs - {root_doc}
    sections = {}
    for caption, pages in NAVIGATION.items():
        wanted = [f"docs/{page}".removeprefix("docs/../") for page in pages.split()]
        sections[caption] = [page for page in wanted if page in unplaced]
        unplaced -= set(wanted)
    if unplaced:
        sections["More"] = sorted(unplaced)
    for caption, pages in sections.items():
        lines = ["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]
        source[0] += "\n\n" + "\n".join(lines)


def add_index_page(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index_page)
