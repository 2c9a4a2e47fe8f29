"""Stages that make a column out of others in the same row."""
