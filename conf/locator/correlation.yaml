# Lowell et al.'s correlation filter, as Fan et al. use it. Lengths are in typical disc radii.
_target_: odexp.detectors.correlation.CorrelationLocator
sigma: 0.75          # the width of the Laplacian of Gaussian
channel_width: 0.35  # the width of the vertical cut for the vessels
variance_floor: 1.0  # the floor under the variance, in units of the median window's variance
vessel_weight: 0.3   # the weight of the density of vertical vessels; 0 is the filter alone
