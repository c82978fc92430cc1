"""Likelihoods. Each turns a prior into a posterior."""
