"""Ways to turn a map of edges into one outline."""
