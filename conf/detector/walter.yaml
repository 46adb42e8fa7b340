# Our reading of Walter et al.: a marker-controlled watershed. See docs/baselines.md.
# Lengths are in pixels of the working scale.
_target_: odexp.detectors.baselines.walter.Walter
locator: ${locator}
green_share: 0.0  # how much green is mixed with the red channel
vessel_width: 21  # the diameter of the closing that removes the vessels
peak_width: 61    # narrower bright peaks, such as the cup, are levelled
blur: 2.0
inner_radius: 15  # the radii of the two markers
outer_radius: 110
