# How well each method does on a camera that it has never seen. See docs/sweeps.md.
defaults:
  - override /dataset: mixture
  - override /protocol: leave_dataset_out
  - _self_

sweep:
  methods:
    metric: dice
    common:
      dataset.members: [[drions, drishti, idrid, palm]]
    grids:
      - detector: [structured_forest, forest_contour, network]
