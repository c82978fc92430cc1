"""A fit's quantities by name, and the priors that are placed on them."""
