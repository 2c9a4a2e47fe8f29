"""Readers: files in, a table with kinds and roles out."""
