# Every detector on the same folds of one dataset, with intervals and paired tests. See docs/compare.md.
leaderboard: true
timed_photographs: 10

sweep:
  seeded:
    grids:
      - {seed: [0, 1, 2], detector: [structured_forest, forest_contour, lfsa, raw_pixels, morales]}
    quick_grids:
      - {seed: [0, 1], detector: [structured_forest, forest_contour, lfsa, raw_pixels, morales]}
  network:
    optional: true
    grids:
      - {detector: network, seed: [0, 1, 2]}
    quick_grids:
      - {detector: network, seed: 0}
  # These neither learn nor draw random numbers, so another seed would only repeat their answers.
  unseeded:
    grids:
      - detector: [aquino_circle, aquino_ellipse, walter, lowell, pretrained, second_expert]
