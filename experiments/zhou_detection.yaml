# Zhou's Table 8, and the pictures of Figures 3 to 6, 8 and 9: discs found in held-out photographs.
sweep:
  detection:
    optional: true
    common:
      detector: lfsa
      dataset: [messidor, idrid_centres]
    grids:
      - dictionary: [sparse, kmeans, random]
      # The paper's own settings: the red channel alone, and plain distances between patches.
      - {detector.green_share: 0.0, detector.centre_patches: false}
