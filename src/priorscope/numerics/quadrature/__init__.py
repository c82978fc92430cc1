"""Numerical integration: one adaptive mesh for any scalar posterior, and `windows` for batches."""
