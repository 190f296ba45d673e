"""Distances: their definition, and the float32 filters that bound them."""
