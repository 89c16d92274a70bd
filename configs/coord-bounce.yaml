# Two agents stretch a spring to bounce a falling ball at a target.
extends: coord-spread
env:
  name: coord_bounce
algorithm:
  shared: true
  factored: false
  gamma: 0.98
  lr_half_life: 1_000_000
  layer_norm: true
  action_penalty: 1e-4
  noise: {scale: 1.5}
train:
  steps: 1_500_000
eval:
  every: 150_000
