"""Loaders of published datasets, with one module for each."""
