_target_: odexp.runs.execution.engines.LocalEngine
workers: null  # one for each core, as far as memory allows
