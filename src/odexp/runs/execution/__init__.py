"""Fit and score the folds of cells on an engine. Nothing here touches the stores."""
