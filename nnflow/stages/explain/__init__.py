"""Stages that say what a model does."""
