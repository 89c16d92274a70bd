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
