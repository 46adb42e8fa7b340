# Zhou et al.: finds the disc's centre, and no outline.
_target_: odexp.detectors.lfsa.detector.Lfsa
patch_size: 10  # the side of a patch, Zhou's M; it must divide 300
n_atoms: 90     # the size of the dictionary, Zhou's Dsize
centre_patches: true  # compare patches with their means taken away; false is the paper's plain distance
dictionary: ${dictionary}
pool_size: ${budget.pool_size}
classifier: ${classifier}
n_candidates: 10  # the most candidates in a photograph
spacing: 2.5      # the least distance between candidates, in disc radii
green_share: 0.5  # how much green is mixed with the red channel; 0 is the paper's red alone
n_training_discs: null  # a cap on the balanced training pairs
random_state: ${seed}
