"""`compare`, for models made from summaries and for fits."""
