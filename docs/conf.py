"""Build the manual with `sphinx-build docs OUTPUT`."""

project = "priorscope"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
autodoc_typehints = "none"
# A result's Attributes stay in its own entry, so that they don't collide with its properties.
napoleon_use_ivar = True
napoleon_use_rtype = False
default_role = "code"
myst_heading_anchors = 2
html_theme_options = {"page_width": "1100px"}
