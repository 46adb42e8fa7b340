"""Run experiments: read the config, plan the cells, execute them, and store the results."""
