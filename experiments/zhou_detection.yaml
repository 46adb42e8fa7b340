# Zhou's Table 8, and the pictures of Figures 3 to 6, 8 and 9: discs found in held-out photographs.
sweep:
  detection:
    optional: true
    common:
      detector: lfsa
      dataset: [messidor, idrid_centres]
    grids:
      - dictionary: [sparse, kmeans, random]
      # The paper's own settings, which docs/lfsa.md sets beside ours.
      - detector.green_share: 0.0
        detector.centre_patches: false
        detector.zones: false
        detector.n_candidates: 10
        detector.spacing: 2.5
        detector.hard_negatives: false
        detector.close_vessels: false
        detector.vessel_weight: 0.0
        detector.saliency_share: 0.0
