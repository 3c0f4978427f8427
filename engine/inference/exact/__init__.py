"""True marginals, by summing over the unknowns."""
