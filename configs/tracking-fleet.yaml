# Three vehicles follow three moving targets. The policy then runs at any fleet size.
extends: tracking
env:
  agents: 3
  targets: 3
  worlds: 256
  shaping:
    risk_cost: 15
    own_credit: 1  # the team's reward says little about any one rudder
algorithm:
  shared: true
  attention: 8
  critic: local
  gamma: 0.98
  batch_size: 128
  lr_half_life: 500_000
  reward_floor: -60
  reward_scale: 0.03
replay:
  capacity: 500_000
train:
  steps: 1_500_000
  steps_per_update: 160
eval:
  episodes: 500
checkpoint:
  every: 500_000
