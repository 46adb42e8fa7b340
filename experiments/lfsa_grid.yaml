# Zhou's Tables 2 to 6: Dsize by M, for each dictionary and classifier.
sweep:
  lfsa:
    common:
      detector: lfsa
      protocol: repeated_holdout
      dictionary: [sparse, kmeans, random]
      classifier: [svm, knn]
    grids:
      - {detector.patch_size: 5, detector.n_atoms: [5, 10, 15, 20, 25]}
      - {detector.patch_size: 10, detector.n_atoms: [10, 30, 50, 70, 90, 100]}
      - {detector.patch_size: 30, detector.n_atoms: [50, 150, 300, 500, 700, 1000]}
      - {detector.patch_size: 50, detector.n_atoms: [50, 150, 300, 500, 700, 1000]}
      - {detector.patch_size: 100, detector.n_atoms: [50, 150, 300, 500, 700, 1000]}
    quick_grids:
      - {detector.patch_size: 5, detector.n_atoms: [5, 20]}
      - {detector.patch_size: 10, detector.n_atoms: [10, 90]}
      - {detector.patch_size: 30, detector.n_atoms: [50, 150]}
      - {detector.patch_size: 50, detector.n_atoms: [50, 150]}
      - {detector.patch_size: 100, detector.n_atoms: [50, 150]}
    metric: accuracy_with_misses  # the paper's accuracy, except that a disc with no candidate counts as 0
    symbols: {detector.patch_size: M, detector.n_atoms: Dsize}
