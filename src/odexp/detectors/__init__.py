"""The methods that locate the optic disc and outline it."""
