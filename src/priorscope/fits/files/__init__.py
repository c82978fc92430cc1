"""Draws, from samplers and their files."""
