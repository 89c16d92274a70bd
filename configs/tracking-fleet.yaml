# Three vehicles follow three moving targets. The policy then runs at any fleet size.
extends: tracking
env:
  agents: 3
  targets: 3
  filter:
    hypotheses: 128  # half of the usual, as each hears three vehicles
  shaping:
    risk_cost: 15
    own_credit: 1  # the team's reward says little about any one rudder
algorithm:
  shared: true
  attention: 8
  critic: local
train:
  steps: 1_500_000
