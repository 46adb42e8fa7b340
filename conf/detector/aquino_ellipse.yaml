# Our reading of Aquino et al.: Prewitt edges and a least-squares ellipse. See docs/baselines.md.
# Lengths are in pixels of the working scale.
_target_: odexp.detectors.baselines.aquino.AquinoEllipse
locator: ${locator}
line_length: 27  # the length of the turning line that closes the vessels
mean_filter: 11
erosion: 3       # the diameter of the disc that clears specks from the edges
minimisation: geometric  # or algebraic: unit_norm, bookstein, trace
band: 0.2  # fit the edges within this share of the radius from the Hough circle; null fits them all
