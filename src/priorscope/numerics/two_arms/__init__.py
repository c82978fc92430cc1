"""Two independent posteriors, each a mixture of one-peaked parts, and their difference."""
