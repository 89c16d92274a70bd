# Three agents are paid only while they are inside landmarks.
env:
  name: coord_spread
algorithm:
  name: maddpg
  gamma: 0.95
  n_step: 5
  batch_size: 128
  layer_norm: true
  lr_half_life: 1_000_000
  noise: {kind: ou, scale: 1.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.3}
replay:
  capacity: 500_000
train:
  steps: 1_500_000
eval:
  every: 150_000
