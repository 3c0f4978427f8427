"""How well rules do: against labels, against a model, and against a network's units."""
