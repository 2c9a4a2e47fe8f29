"""Layered networks, and the parts that every gradient learner shares."""
