"""Stages that look along each series."""
