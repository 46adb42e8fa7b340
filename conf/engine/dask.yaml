_target_: odexp.runs.execution.engines.DaskEngine
address: null  # an existing scheduler; null starts a cluster on loopback
workers: null  # of that local cluster; one for each core, as far as memory allows
