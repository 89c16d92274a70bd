# One vehicle follows one target through a rough sea, which every episode draws afresh.
env:
  name: tracking
  worlds: 128
  error_threshold: 15

  vehicle_speed: [0.8, 1.2]
  turn_lag: [0, 30]
  position_noise: [0, 3]
  compass_bias: [-0.175, 0.175]
  compass_noise: [0, 0.03]

  motion: [static, linear, turning, stop_go, wander]
  min_target_speed: 0.2
  max_target_speed: 0.5
  wander_turn: [0.03, 0.15]
  max_start_distance: 850  # in range
  depth_error: [-50, 50]
  depth_unknown: 0.2
  depth_drift: [0, 1]
  diving: 0.15
  dive_speed: [0.03, 0.3]

  range_jitter: 0
  range_noise: [1, 10]
  range_scale: [0.985, 1.015]
  range_offset: [-2, 2]
  range_loss: [0.1, 0.3]
  outlier_rate: [0, 0.15]
  echo_rate: [0, 0.13]
  echo_steps: [3, 7]
  bounce_rate: [0, 0.3]
  seabed_gap: [15, 45]
  false_rate: [0, 0.01]
  dropout_rate: [0, 0.1]
  repeat_rate: [0, 1]
  range_delay: [0, 1]

  shared_mind: false
  current_smoothing: 0.6
  observation: planning
  neighbours: 0
  orbit_radius: 120
  script:
    opening_steps: 5
    approach_gain: 2.8
    lead: 0.7
    radius_per_depth: 0.2
    tolerable_risk: 0.02
    horizon: 12
    first_leg: 4
    target_wander: 4.4
    standoff: 220
    distance_cost: 0.76
    risk_cost: 55
  shaping:
    risk_cost: 12
algorithm:
  shared: true  # so that the policy flies in a fleet of any size
  n_step: 8  # a turn pays only after several ranges
train:
  steps: 2_400_000
