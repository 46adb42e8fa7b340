# The finder of a trained network, which needs neither training nor PyTorch.
_target_: odexp.detectors.pretrained_finder.PretrainedFinder
model: shipped  # or a run or a file of detector=network
