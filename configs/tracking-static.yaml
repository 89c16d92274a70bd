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
  name: masac
  # A range stays in the estimate for 30 steps, so an action's worth shows late.
  gamma: 0.995
  actor_every: 2
  tau: 0.3
  target_entropy: 0  # with less noise, some seeds settle on a poor way in
  lr_half_life: 700_000
  # The -100 for straying is 50 times the most that a step can earn, and would drown the signal.
  reward_floor: -10
  reward_scale: 0.1
replay:
  capacity: 500_000
train:
  steps: 2_000_000
eval:
  every: 200_000
  episodes: 500
checkpoint:
  every: 1_000_000
