# For dataset=mixture: test on all of each member in turn, after training on the others.
_target_: odexp.evaluation.protocols.LeaveDatasetOut
max_splits: null  # hold out only the first so many members
