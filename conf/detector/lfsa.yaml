# Zhou et al.: finds the disc's centre, and no outline.
_target_: odexp.detectors.lfsa.detector.Lfsa
patch_size: 10  # the side of a patch, Zhou's M; it must divide 300
n_atoms: 90     # the size of the dictionary, Zhou's Dsize
centre_patches: true  # compare patches with their means taken away; false is the paper's plain distance
zones: true  # a spectrum each for a crop's middle, its sides, and its top and bottom; the paper has one for all
dictionary: ${dictionary}
pool_size: ${budget.pool_size}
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
