"""Monte Carlo marginals, where summing is out of reach."""
