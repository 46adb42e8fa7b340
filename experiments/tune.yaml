# Searches Zhou's method with TPE on inner folds, then scores the winner once on the protocol's first held-out part.
defaults:
  - override /detector: lfsa
  - _self_

budget:
  folds: 4  # where there is no official split, a quarter is held out

search:
  n_trials: ${budget.n_trials}
  inner_folds: 3
  objective: detection_rate
  space:
    detector.patch_size: {choices: [5, 10, 20, 30], symbol: M}
    detector.n_atoms: {low: 10, high: 200, log: true, symbol: Dsize}
    classifier: {choices: [svm, knn, svdd]}
    dictionary: {choices: [sparse, kmeans, random]}
    dictionary.penalty: {low: 0.02, high: 0.3, log: true, when: {dictionary: sparse}}
