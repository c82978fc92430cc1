"""`audit`: run every check that applies, and say what matters."""
