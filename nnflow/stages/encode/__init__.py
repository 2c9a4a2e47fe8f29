"""Codes that turn one column into the units of a network, and decode predictions."""
