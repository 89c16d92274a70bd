# UTracking's `hard` task (Gallici, Masmitja and Martín): an agile vehicle and a fast, shallow target.
env:
  name: tracking
  worlds: 128
  episode_steps: 256
  error_threshold: 15
  target_clearance: 0
  vehicle_clearance: 20

  speed_noise: 0.1
  max_turn: 1.45
  turn_noise: 0.05
  max_current: 0
  layout: huddle
  start_spread: 500
  start_spacing: 30
  min_start_distance: 30

  motion: turning
  min_target_speed: 0.5
  max_target_speed: 0.7
  min_leg_steps: 10
  max_leg_steps: 50
  min_target_turn: 0.6
  max_target_turn: 1.5
  turn_by_speed: true
  min_depth: 5
  max_depth: 20

  range_jitter: 0
  range_noise: 10
  range_scale: 1
  range_limit: 1500
  range_loss: 0.1
  message_loss: 0.1
  message_range: 1500

  shared_mind: false
  estimator: mixture_kalman
  filter:
    speed: 0.45
    turn_angle: 1.2
    depth_error: 2
    scale_error: 0.003
    offset_error: 0.5
    hypotheses: 128
  current_smoothing: 0.95
  risk_steps: 2
  teammate_swerve: 0.6
  observation: planning
  neighbours: 0
  orbit_radius: 50
  script:
    opening_steps: 0
    approach_gain: 2.4
    lead: 0.9
    horizon: 3
    first_leg: 1
    target_wander: 3
    standoff: 50
    distance_cost: 8
  shaping:
    precision_bonus: 1
algorithm:
  shared: true  # so that the policy flies in a fleet of any size
train:
  steps: 500_000
