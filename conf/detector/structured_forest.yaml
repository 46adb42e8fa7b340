# Fan et al., as published: a structured forest's edge map, a threshold and a circle. See docs/structured-forest.md.
_target_: odexp.detectors.forest.structured.StructuredForest
locator: ${locator}
random_state: ${seed}

# These are the parameters of the paper's Table III.
max_depth: 64
n_trees: ${budget.n_trees}
n_patches: ${budget.n_patches}  # how many patches each tree asks for
n_features: 1932                # how many features each tree draws; a node tries the square root of that
n_pairs: 256                    # the length of a label's binary vector
patch_size: 32
label_size: 16                  # the side of the local segmentation
n_components: 5

discretisation: kmeans   # or sign, with which n_components has no effect
threshold_factor: 0.618  # the factor that scales Otsu's threshold
crop_size: 300
working_width: 720       # the width of the field of view; null keeps each photograph's own scale
