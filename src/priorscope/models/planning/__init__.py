"""What a model says of data that it has not seen, and so of what a prior is worth."""
