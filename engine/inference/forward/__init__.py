"""One pass through the layers, for many rows at once, in NumPy or compiled."""
