# Our reading of Aquino et al.: Prewitt edges and a circle Hough transform. See docs/baselines.md.
# Lengths are in pixels of the working scale.
_target_: odexp.detectors.baselines.aquino.AquinoCircle
locator: ${locator}
line_length: 27  # the length of the turning line that closes the vessels
mean_filter: 11
erosion: 3       # the diameter of the disc that clears specks from the edges
