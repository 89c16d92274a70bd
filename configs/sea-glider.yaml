# A glider holds a slow tag through a whole tide, which at its peak may be faster than it is.
extends: sea-search
env:
  step_seconds: 120
  episode_steps: 372
  error_steps: 342
  vehicle_speed: 0.5
  max_turn: 0.6
  tide_period: 44_640
  min_current: 0.3
  max_current: 0.7
  min_start_distance: 40
  max_start_distance: 850
  max_target_speed: 0.05
  dropout_steps: 5
  close_distance: 0
  orbit_radius: 235
  filter:
    speed: 0.025
  script:
    lead: 0.8
    sweep: 0.35
    tolerable_risk: 0.01
algorithm:
  gamma: 0.995
  n_step: 5
train:
  steps: 6_000_000
