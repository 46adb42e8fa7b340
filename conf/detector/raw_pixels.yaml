# Zhou et al.'s baseline: the same candidates and classifiers, with grey values as features.
_target_: odexp.detectors.lfsa.detector.RawPixels
side: 60  # crops are averaged down to this; 300 keeps every pixel
classifier: ${classifier}
n_candidates: 4   # the most candidates in a photograph
spacing: 1.5      # the least distance between candidates, in disc radii
green_share: 0.5  # how much green is mixed with the red channel; 0 is the paper's red alone
close_vessels: true  # fill the vessels in before bright places are sought; the paper doesn't
vessel_weight: 0.6   # how much vertical vessels add to the saliency; the paper has 0
saliency_share: 0.5  # how much the saliency counts in the answer, beside the classifier; the paper has 0
hard_negatives: true  # train against the most salient candidate off the disc; false takes a random one
n_training_discs: null  # a cap on the balanced training pairs
random_state: ${seed}
