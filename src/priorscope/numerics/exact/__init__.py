"""Conjugate posteriors and the distances between them, in closed form and in batches."""
