"""Finished MCMC fits: their files, their samplers' models, and the routes to draws under a new prior."""
