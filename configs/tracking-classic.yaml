# RLforUTracking's task: a moving target, with least squares as the estimator.
extends: tracking
env:
  worlds: 512
  estimator: least_squares
  shaping:
    risk_cost: 0  # least squares is too sure of a moving target for its risk to mean much
algorithm:
  lr_half_life: 700_000
train:
  steps: 2_000_000
  steps_per_update: 256
