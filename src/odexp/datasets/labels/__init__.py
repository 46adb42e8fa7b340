"""Read the labels of a dataset from tables and masks, and match them with its photographs."""
