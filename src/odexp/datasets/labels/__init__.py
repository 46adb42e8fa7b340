"""Read the labels of a dataset from tables, masks and annotation files, and match them with its photographs."""
