# The structured forest in log-polar coordinates, with a free closed contour. See docs/structured-forest.md.
_target_: odexp.detectors.forest.contour.ForestContour
locator: ${locator}
random_state: ${seed}

# These are as in structured_forest.yaml, except that the patch is larger.
max_depth: 64
n_trees: ${budget.n_trees}
n_patches: ${budget.n_patches}
n_features: 1932
n_pairs: 256
patch_size: 48
label_size: 16
n_components: 5
discretisation: kmeans

n_views: 8         # the number of shifted, scaled, overexposed and mirrored copies of each training photograph
n_passes: 3        # each pass starts from the last one's centre
retry_below: 0.27  # under this confidence, four more starting points are tried
stiffness: 0.3     # the cost of a change of radius between neighbouring angles
n_harmonics: 6     # how finely the radius may vary around the contour
