# Three agents are paid only while they are inside landmarks.
env:
  name: coord_spread
algorithm:
  name: maddpg
  critic: local
  factored: true  # without it, one agent of the three never learns
  gamma: 0.95
  n_step: 5
  tau: 0.05
  normalize: true
  reward_scale: 0.1
  lr_half_life: 2_000_000
  noise: {kind: ou, scale: 2.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.3}
replay:
  capacity: 500_000
train:
  steps: 3_000_000
eval:
  every: 250_000
