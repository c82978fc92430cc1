"""Plain arrays in and out. Nothing here knows of priors as text, models or files."""
