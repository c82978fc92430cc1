"""`worst_case`: the most that any prior near yours could do."""
