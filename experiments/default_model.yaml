# Trains the shipped model. Its metrics are those of a validation part of the training splits.
# docs/model-card.md says what the two folders under extra/ hold.
defaults:
  - /dataset/folder@dataset.members.refuge_validation
  - /dataset/folder@dataset.members.messidor
  - override /dataset: mixture
  - override /detector: network
  - override /budget: paper
  - _self_

dataset:
  validation_fraction: 0.05
  members:
    refuge_validation:
      path: ${data_root}/extra/REFUGE-512/val
    messidor:
      path: ${data_root}/extra/MESSIDOR-100/train

detector:
  finder_steps: 10000
  teacher_steps: 5000
  outliner_steps: 28000
  closing_steps: 2500
  encoder: timm/resnet18.a1_in1k
  other_schools: [drishti]
  disc_widths: {refuge_validation: 1.035}
  bfloat16: true
