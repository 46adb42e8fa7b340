# Zhou's Figure 7: SVM against SVDD by the number of discs trained on. null is all of them: 840 on MESSIDOR.
sweep:
  training_size:
    optional: true
    metric: accuracy_with_misses
    common:
      detector: lfsa
      protocol: repeated_holdout
      dataset: [messidor, idrid_centres]
      classifier: [svm, svdd]
    grids:
      - detector.n_training_discs: [10, 25, 50, 100, 200, 300, 500, null]
    quick_grids:
      - detector.n_training_discs: [5, 10, null]
