# Any PyTorch module, trained on crops around the disc. See docs/own-method.md.
defaults:
  - _self_
  - override /locator@_global_.locator: pretrained

_target_: odexp.detectors.custom.torch_segmenter.TorchSegmenter
module:  # its other keys are the module's arguments, as in detector.module.classes=2
  _target_: ???
loss:
  _target_: odexp.detectors.custom.training.dice_and_cross_entropy
optimizer:
  _target_: torch.optim.AdamW
  lr: 0.003
locator: ${locator}
crop_size: 128
steps: ${budget.network_steps}
batch_size: 16
augment: true
bfloat16: false  # trains faster where the processor has it, and far slower where it has not
device: cpu
threads: 1       # for one fit. More are quicker, but change the rounding and so the result
random_state: ${seed}
