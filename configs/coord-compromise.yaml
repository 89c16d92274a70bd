# Two agents on a short spring each want a landmark of their own.
env:
  name: coord_compromise
algorithm:
  name: maddpg
  shared: true
  critic: local
  factored: true  # both then serve the sum of their rewards
  gamma: 0.97
  n_step: 5
  tau: 0.05
  normalize: true
  reward_scale: 0.1
  lr_half_life: 500_000
  noise: {kind: ou, scale: 2, decay: linear, decay_steps: 1_500_000, final_scale: 1}
replay:
  capacity: 500_000
train:
  steps: 1_500_000
  steps_per_update: 64
eval:
  every: 250_000
