"""Stages that add or leave out training rows."""
