"""Stan programs, read far enough to tell their priors. Nothing is compiled."""
