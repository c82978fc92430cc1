"""`power_scale`: screening a fit for sensitivity."""
