"""Look for faults in a dataset before it is used."""
