# Two vehicles share their time among three targets, and hear each other every fourth step.
extends: sea
env:
  worlds: 64
  agents: 2
  targets: 3
  layout: shoal
  start_spread: 600
  min_target_speed: 0
  max_target_speed: 0.3
  message_every: 4
  message_loss: 0.2

  filter:
    hypotheses: 128
  neighbours: 2
  urgency: 3
  commitment: 100
  orbit_radius: 150
  script:
    tolerable_risk: 0.01
    other_targets: 0.5
  shaping:
    risk_cost: 25
    advice_cost: 10
    own_credit: 0.5
algorithm:
  target_entropy: -2
  batch_size: 128
  lr_half_life: 250_000
  reward_floor: -40
  reward_scale: 0.04
train:
  steps: 600_000
  steps_per_update: 32
eval:
  every: 300_000
  episodes: 128
