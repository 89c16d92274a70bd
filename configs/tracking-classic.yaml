# RLforUTracking's task: a moving target, with least squares as the estimator.
env:
  name: tracking
  estimator: least_squares
