# In this process, on one core.
_target_: odexp.runs.execution.engines.SerialEngine
