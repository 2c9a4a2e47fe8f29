"""Stages that bring branches together."""
