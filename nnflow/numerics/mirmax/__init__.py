"""MIR-max (after Walley and O'Connor): classes by mutual information, then a map of them."""
