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
    risk_cost: 15
train:
  steps: 1_200_000
