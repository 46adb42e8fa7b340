# A trained model as a method. It is not trained again, and scores on photographs that it was trained on are marked.
_target_: odexp.detectors.pretrained.Pretrained
model: shipped  # or a run, or a file from `odexp export`
