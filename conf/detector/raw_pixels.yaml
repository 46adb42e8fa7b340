# Zhou et al.'s baseline: the same candidates and classifiers, with grey values as features.
_target_: odexp.detectors.lfsa.detector.RawPixels
side: 60  # crops are averaged down to this; 300 keeps every pixel
classifier: ${classifier}
n_candidates: 10  # the most candidates in a photograph
spacing: 2.5      # the least distance between candidates, in disc radii
green_share: 0.5  # how much green is mixed with the red channel; 0 is the paper's red alone
n_training_discs: null  # a cap on the balanced training pairs
random_state: ${seed}
