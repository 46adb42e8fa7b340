"""Turn tables and figures into files and a page. Nothing here chooses runs or computes a score."""
