"""Arrays in, arrays out. Numba lives only here, and nothing here knows the rest of nnflow."""
