# One vehicle locates a fixed, shallow target in still water.
env:
  name: tracking
  estimator: least_squares
  motion: static
  max_depth: 15
  max_current: 0
  range_loss: 0
  range_limit: 1500
  error_threshold: 0.3
  orbit_radius: 143  # one lap fills least squares' window, which cancels the ranges' scale
  script:
    opening_steps: 4
    approach_gain: 3
algorithm:
  layer_norm: false  # with it, the policy settles on a circle that is less exact
train:
  steps: 2_000_000
