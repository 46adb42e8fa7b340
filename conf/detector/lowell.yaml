# Our reading of Lowell et al.: a global ellipse, then a local deformable contour. See docs/baselines.md.
# Lengths are in pixels of the working scale.
_target_: odexp.detectors.baselines.lowell.Lowell
locator: ${locator}
green_share: 0.0  # how much green is mixed with the red channel
vessel_width: 15  # the diameter of the closing that removes the vessels
blur: 2.0
reach: 9          # how far along its spoke a point looks for an edge
stiffness: 1.0
