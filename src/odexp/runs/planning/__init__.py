"""Turn grids and search spaces into typed cells with their keys."""
