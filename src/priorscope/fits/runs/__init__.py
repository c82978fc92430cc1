"""One run of a sampler, and what can be told about its priors."""
