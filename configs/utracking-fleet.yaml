# UTracking's `hard` task, with five vehicles and five targets.
extends: utracking
env:
  worlds: 64
  agents: 5
  targets: 5

  filter:
    hypotheses: 64
  neighbours: 2
  urgency: -1
  commitment: 50
  script:
    radius_per_teammate: 40
    tolerable_risk: 0.003
    risk_cost: 200
  shaping:
    risk_cost: 50
    own_credit: 1  # the team's reward says little about any one rudder
train:
  steps: 300_000
eval:
  every: 100_000  # with 25 estimators in a world, ten evaluations would outlast the training
