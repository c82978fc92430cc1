"""Build the manual with `sphinx-build docs OUTPUT`."""

project = "priorscope"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
autodoc_typehints = "none"
myst_heading_anchors = 2
html_theme_options = {"page_width": "1100px"}
