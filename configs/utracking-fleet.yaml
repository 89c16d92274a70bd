# UTracking's `hard` task, with five vehicles and five targets.
extends: utracking
env:
  agents: 5
  targets: 5

  filter:
    hypotheses: 64
  neighbours: 2
  urgency: -1
  commitment: 50
  shaping:
    risk_cost: 10
    own_credit: 1  # the team's reward says little about any one rudder
