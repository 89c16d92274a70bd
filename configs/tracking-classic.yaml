# RLforUTracking's task: a moving target, with least squares as the estimator.
extends: tracking
env:
  estimator: least_squares
  shaping:
    risk_cost: 0  # least squares is too sure of a moving target for its risk to mean much
train:
  steps: 2_000_000
