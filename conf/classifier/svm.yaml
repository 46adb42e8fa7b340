# Inner cross-validation picks one value from each list; the first wins a tie.
_target_: odexp.detectors.lfsa.classifiers.Svm
gammas: [0.3, 0.1, 1.0]  # the Gaussian kernel's gamma, times the number of features
costs: [10.0, 1.0, 100.0]
inner_folds: 3
