"""Stages that follow a trainer, and take away what it does not need."""
