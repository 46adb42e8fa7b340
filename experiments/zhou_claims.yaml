# The pairs that Zhou et al.'s claims compare, each with three seeds. `odexp report` then tests the claims.
sweep:
  zhou_claims:
    optional: true
    common:
      protocol: repeated_holdout
      dataset: [messidor, idrid_centres]
      seed: [0, 1, 2]
    grids:
      - {detector: lfsa, dictionary: [sparse, kmeans, random]}
      - {detector: lfsa, classifier: knn}
      - {detector: lfsa, detector.patch_size: 50, detector.n_atoms: 300}
      - {detector: lfsa, detector.n_training_discs: 25, classifier: [svm, svdd]}
      - {detector: raw_pixels}
