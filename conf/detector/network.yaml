# A finder and an outliner. Training needs the extra `train`; the trained model runs without it.
_target_: odexp.detectors.network.detector.Network
start_from: null  # shipped, a run or a file: fine-tune that model, with its widths and schools
finder_steps: ${budget.network_steps}
outliner_steps: ${budget.network_steps}  # 0 leaves the outliner out
teacher_steps: ${budget.network_steps}
closing_steps: 0                         # further steps in which most crops keep their own camera's look
finder_widths: [16, 32, 48, 64, 96]      # channels at each level
outliner_widths: [16, 48, 64, 96, 128]
encoder: null      # a pretrained ResNet-18 such as timm/resnet18.a1_in1k, for teachers that add missing labels
other_schools: []  # members of a mixture whose experts draw cups by another convention
disc_widths: {}    # members whose experts draw wider discs, and by what factor
calibration_fraction: 0.1  # of the photographs with cups, if that makes 20; they calibrate interval and confidence
batch_size: 16
learning_rate: 0.006
weight_decay: 0.1
boundary_weight: 0.5
min_presence: 0.5    # below this probability the answer is no_disc
min_clarity: 0.65    # below this share of its detail, a disc is ungradable
min_confidence: 0.8  # and so it is below this confidence
bfloat16: false      # trains faster where the processor has it, and far slower where it has not
device: cpu
threads: 1           # for one fit. More are quicker, but change the rounding and so the result
random_state: ${seed}
