# UTracking's `expert` task: three vehicles follow one target that is nearly as fast as they are.
extends: utracking
env:
  worlds: 64
  agents: 3
  min_target_speed: 0.83
  max_target_speed: 0.86
  min_leg_steps: 5
  max_leg_steps: 15

  filter:
    speed: 0.6
    turn_angle: 1.45
    hypotheses: 64
  neighbours: 2
  orbit_radius: 60
  script:
    lead: 1
    radius_per_teammate: 40
    tolerable_risk: 0.003
    horizon: 2
    target_wander: 5
    standoff: 230
    distance_cost: 2
    risk_cost: 90
  shaping:
    risk_cost: 30
algorithm:
  gamma: 0.9  # the target turns within ten steps
train:
  steps: 1_200_000
