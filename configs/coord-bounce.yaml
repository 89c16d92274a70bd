# Two agents stretch a spring to bounce a falling ball at a target.
extends: coord-spread
env:
  name: coord_bounce
algorithm:
  shared: true
  gamma: 0.98
  layer_norm: true
  action_penalty: 1e-4
  noise: {scale: 1.5}
train:
  steps: 1_500_000
