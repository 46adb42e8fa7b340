"""Turn the words of a command into checked settings. Only this package knows Hydra."""
