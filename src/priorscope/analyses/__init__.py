"""One module or folder a verb, each with its result type."""
