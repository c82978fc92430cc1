"""brms and rstanarm fits, from .rds files."""
