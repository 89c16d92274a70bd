# Three particles cover three landmarks without bumping into each other.
env:
  name: simple_spread
algorithm:
  name: maddpg
  gamma: 0.9
  n_step: 3
  batch_size: 128
  hidden: [128, 128]
  shared: true
  normalize: true
  lr_half_life: 1_000_000
replay:
  capacity: 500_000
train:
  steps: 1_000_000
  steps_per_update: 64
