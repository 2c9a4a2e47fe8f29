"""Metrics for each split and target, in original units."""
