# Three predators learn to catch a faster, scripted runner.
env:
  name: simple_tag
algorithm:
  name: maddpg
  gamma: 0.9
  n_step: 3
  batch_size: 128
  hidden: [128, 128]
  shared: true
  normalize: true
  reward_scale: 0.1
  lr_half_life: 1_000_000
groups:
  agent: {policy: runner}
replay:
  capacity: 500_000
train:
  steps: 1_000_000
  steps_per_update: 64
