# Three agents are paid only while they are inside landmarks.
env:
  name: coord_spread
algorithm:
  name: maddpg
  critic: local
  gamma: 0.95
  n_step: 5
  tau: 0.05
  normalize: true
  reward_scale: 0.1
  action_penalty: 1e-5
  lr_half_life: 1_000_000
  noise: {kind: ou, scale: 2.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.3}
replay:
  capacity: 500_000
train:
  steps: 1_050_000
eval:
  every: 150_000
