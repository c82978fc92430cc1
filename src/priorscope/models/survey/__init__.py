"""A survey of yes-or-no outcomes."""
