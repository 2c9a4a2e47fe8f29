"""`nnflow init`: look at data, choose how to represent it, and write the spec that says why."""
