# Two agents stretch a spring to bounce a falling ball at a target.
env:
  name: coord_bounce
algorithm:
  name: maddpg
  critic: local
  factored: true
  gamma: 0.98
  n_step: 5
  tau: 0.05
  normalize: true
  layer_norm: true
  reward_scale: 0.1
  lr_half_life: 1_000_000
  noise: {kind: ou, scale: 2.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.3}
replay:
  capacity: 500_000
  finite_horizon: true  # agents see the clock, so a value past the limit is never corrected
train:
  steps: 2_000_000
eval:
  every: 200_000
