# One vehicle follows a moving target, with a bank of Kalman filters.
env:
  name: tracking
  worlds: 256
  orbit_radius: 170
  script:
    opening_steps: 4
    lead: 0.7
  shaping:
    risk_cost: 30  # collisions are too rare to learn from alone
algorithm:
  name: masac
  gamma: 0.99
  n_step: 3
  actor_every: 2
  tau: 0.04
  lr_half_life: 500_000
  normalize: true
  reward_floor: -20  # the -100 for straying would drown the rest of the signal
  reward_scale: 0.1
train:
  steps: 1_500_000
  steps_per_update: 128
eval:
  every: 500_000
  episodes: 500
checkpoint:
  every: 1_000_000
