# A speaker learns to name a landmark, and a listener to go there.
env:
  name: simple_speaker_listener
algorithm:
  name: maddpg
  gamma: 0.9
  n_step: 3
  batch_size: 128
  normalize: true
  lr_half_life: 300_000
replay:
  capacity: 200_000
train:
  steps: 600_000
  steps_per_update: 64
eval:
  every: 50_000
