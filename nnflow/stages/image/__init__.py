"""Stages that make a picture smaller."""
