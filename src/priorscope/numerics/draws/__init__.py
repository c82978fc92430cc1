"""Weighted MCMC draws. Arrays have the draw as their last axis, chain after chain."""
