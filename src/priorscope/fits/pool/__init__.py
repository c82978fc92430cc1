"""Several runs of one model and data, under different priors: the user's own, and new ones."""
