# The default settings of release 0.1.0's methods. Its runs did not record how they departed from these.
detector:
  aquino_circle: {_target_: odexp.detectors.baselines.aquino.AquinoCircle, locator: '${locator}', line_length: 27,
    mean_filter: 11, erosion: 3}
  aquino_ellipse: {_target_: odexp.detectors.baselines.aquino.AquinoEllipse, locator: '${locator}', line_length: 27,
    mean_filter: 11, erosion: 3, minimisation: geometric, band: 0.2}
  forest_contour: {_target_: odexp.detectors.forest.contour.ForestContour, locator: '${locator}', random_state: '${seed}',
    max_depth: 64, n_trees: '${budget.n_trees}', n_patches: '${budget.n_patches}', n_features: 1932, n_pairs: 256,
    patch_size: 48, label_size: 16, n_components: 5, discretisation: kmeans, n_views: 8, n_passes: 3, retry_below: 0.27,
    stiffness: 0.3, n_harmonics: 6}
  lfsa: {_target_: odexp.detectors.lfsa.detector.Lfsa, patch_size: 10, n_atoms: 90, centre_patches: true, dictionary: '${dictionary}',
    pool_size: '${budget.pool_size}', classifier: '${classifier}', n_candidates: 10, spacing: 2.5, green_share: 0.5,
    n_training_discs: null, random_state: '${seed}'}
  lowell: {_target_: odexp.detectors.baselines.lowell.Lowell, locator: '${locator}', green_share: 0.0, vessel_width: 15,
    blur: 2.0, reach: 9, stiffness: 1.0}
  morales: {_target_: odexp.detectors.baselines.morales.Morales, locator: '${locator}', vessel_width: 21, blur: 2.0,
    n_watersheds: 15, n_markers: 30, inner_radius: 40, random_state: '${seed}'}
  network:
    _target_: odexp.detectors.network.detector.Network
    finder_steps: ${budget.network_steps}
    outliner_steps: ${budget.network_steps}
    finder_widths: [16, 32, 48, 64, 96]
    outliner_widths: [16, 48, 64, 96, 128]
    batch_size: 16
    learning_rate: 0.006
    weight_decay: 0.1
    boundary_weight: 0.5
    min_presence: 0.5
    bfloat16: false
    device: cpu
    threads: 1
    random_state: ${seed}
  raw_pixels: {_target_: odexp.detectors.lfsa.detector.RawPixels, side: 60, classifier: '${classifier}', n_candidates: 10,
    spacing: 2.5, green_share: 0.5, n_training_discs: null, random_state: '${seed}'}
  second_expert: {_target_: odexp.detectors.oracle.SecondExpert}
  structured_forest: {_target_: odexp.detectors.forest.structured.StructuredForest, locator: '${locator}', random_state: '${seed}',
    max_depth: 64, n_trees: '${budget.n_trees}', n_patches: '${budget.n_patches}', n_features: 1932, n_pairs: 256,
    patch_size: 32, label_size: 16, n_components: 5, discretisation: kmeans, threshold_factor: 0.618, crop_size: 300,
    working_width: 720}
  walter: {_target_: odexp.detectors.baselines.walter.Walter, locator: '${locator}', green_share: 0.0, vessel_width: 21,
    peak_width: 61, blur: 2.0, inner_radius: 15, outer_radius: 110}
locator:
  correlation: {_target_: odexp.detectors.correlation.CorrelationLocator, sigma: 0.75, channel_width: 0.35, variance_floor: 1.0,
    vessel_weight: 0.3}
dictionary:
  kmeans: {_target_: odexp.detectors.lfsa.dictionaries.KMeansDictionary, max_iterations: 20}
  random: {_target_: odexp.detectors.lfsa.dictionaries.RandomDictionary}
  sparse: {_target_: odexp.detectors.lfsa.dictionaries.SparseDictionary, penalty: 0.3, tolerance: 0.001, max_steps: 2000}
classifier:
  knn:
    _target_: odexp.detectors.lfsa.classifiers.Knn
    neighbours: [5, 1, 3, 9, 15]
    inner_folds: 3
  svdd:
    _target_: odexp.detectors.lfsa.classifiers.Svdd
    gammas: [0.3, 0.1, 1.0]
    outlier_fractions: [0.1, 0.03, 0.3]
    inner_folds: 3
  svm:
    _target_: odexp.detectors.lfsa.classifiers.Svm
    gammas: [0.3, 0.1, 1.0]
    costs: [10.0, 1.0, 100.0]
    inner_folds: 3
budget:
  quick: {network_steps: 200, n_trees: 4, n_patches: 20000, pool_size: 4000}
  paper: {network_steps: 2000, n_trees: 8, n_patches: 1000000, pool_size: 20000}
