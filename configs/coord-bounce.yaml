# Two agents stretch a spring to bounce a falling ball at a target.
env:
  name: coord_bounce
  worlds: 512
algorithm:
  name: maddpg
  critic: local
  factored: true  # with central critics, more seeds are slow to learn to aim
  gamma: 0.99  # the only reward comes some 60 steps in
  n_step: 8
  tau: 0.05
  normalize: true
  layer_norm: true
  action_penalty: 1e-2
  lr_half_life: 1_000_000
  noise: {kind: ou, scale: 2.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.6}
replay:
  finite_horizon: true  # agents see the clock, so a value past the limit is never corrected
train:
  steps: 3_000_000
eval:
  every: 250_000
