"""The one parser for the text of priors and decisions. Text is never evaluated as code."""
