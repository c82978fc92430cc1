"""`sweep`: where a conclusion changes as the prior varies."""
