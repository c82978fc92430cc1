"""The model behind a fit, which can be evaluated where there are no draws."""
