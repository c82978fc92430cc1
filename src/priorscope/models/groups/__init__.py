"""Models with one parameter a group, where independent priors do their harm."""
