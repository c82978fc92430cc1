"""From options to a model."""
