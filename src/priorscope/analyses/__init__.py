"""One module a verb, each with its result type."""
