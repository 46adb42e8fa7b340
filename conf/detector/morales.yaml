# Our reading of Morales et al.: PCA, a stochastic watershed and a circle. See docs/baselines.md.
# Lengths are in pixels of the working scale.
_target_: odexp.detectors.baselines.morales.Morales
locator: ${locator}
vessel_width: 21  # the diameter of the closing that removes the vessels
blur: 2.0
n_watersheds: 15
n_markers: 30     # the number of random markers in each watershed
inner_radius: 40  # the radius of the disc's own marker
random_state: ${seed}
