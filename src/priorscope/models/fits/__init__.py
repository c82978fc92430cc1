"""Finished MCMC fits: their quantities, and the priors that they were made under."""
