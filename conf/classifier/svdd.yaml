# One class: the smallest sphere around the discs. Inner cross-validation picks one value from each list.
_target_: odexp.detectors.lfsa.classifiers.Svdd
gammas: [0.3, 0.1, 1.0]  # the Gaussian kernel's gamma, times the number of features
outlier_fractions: [0.1, 0.03, 0.3]
inner_folds: 3
