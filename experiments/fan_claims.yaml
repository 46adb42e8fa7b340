# The pairs that Fan et al.'s claims compare, each with three seeds. `odexp report` then tests the claims.
sweep:
  fan_claims:
    optional: true
    common:
      dataset: [messidor, drions]
      seed: [0, 1, 2]
    grids:
      - detector: [structured_forest, morales, walter, aquino_circle, aquino_ellipse]
      - {detector: structured_forest, detector.max_depth: 4}
      - {detector: structured_forest, detector.n_trees: 1}
      - {detector: structured_forest, detector.n_patches: 1000}
      - {detector: structured_forest, detector.n_features: 16}
      - {detector: structured_forest, detector.n_pairs: 4}
      - {detector: structured_forest, detector.patch_size: 16}
      - {detector: structured_forest, detector.label_size: 4}
      - {detector: structured_forest, detector.n_components: 1}
