"""The self-organising map (Kohonen). Inputs are (rows, inputs), with NaN for a missing value."""
