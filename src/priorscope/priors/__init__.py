"""Priors: families, mixtures and truncation, from text or from other libraries' objects."""
