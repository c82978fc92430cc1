"""What several verbs have in common: the result base, verdicts, decisions and shifts."""
