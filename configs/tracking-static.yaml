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
algorithm:
  name: masac
  gamma: 0.99
  actor_every: 2
  tau: 0.1
  # The -100 for straying is 50 times the most that a step can earn, and would drown the signal.
  reward_floor: -10
  reward_scale: 0.1
replay:
  capacity: 500_000
train:
  steps: 1_000_000
eval:
  every: 50_000
  episodes: 500
