name: masac-sea
seed: 1
device: cpu
threads: 1
env:
  name: tracking
  worlds: 2
  agents: 1
  targets: 1
  step_seconds: 30.0
  vehicle_speed: [0.8, 1.2]
  max_turn: 0.3
  range_limit: 900.0
  target_clearance: 20.0
  vehicle_clearance: 80.0
  shared_mind: false
  message_every: 1
  estimator: mixture_kalman
  filter:
    range_noise: 0.6
    outlier_rate: 0.01
    scale_error: 0.02
    speed: 0.3
    hypotheses: 32
    depth_error: 30.0
    dive_speed: 0.0
    offset_error: 3.0
    velocity_noise: 2.0e-05
    turn_rate: 0.0001
    turn_angle: 2.0
    speed_change: 0.2
    filters: 24
    particles: 1000
    particle_position_noise: 0.8
    particle_velocity_noise: 0.002
    reseed_share: 0.05
    reseed_spread: 100.0
    window: 30
  current_smoothing: 0.6
  risk_steps: 5
  teammate_swerve: 0.3
  urgency: 0.0
  commitment: 0.0
  observation: extended
  neighbours: 0
  advisor: assign-orbit
  orbit_radius: 120.0
  script:
    opening_steps: 5
    approach_gain: 2.8
    lead: 0.7
    radius_per_depth: 0.2
    radius_per_teammate: 0.0
    tolerable_risk: 0.02
    horizon: 12
    first_leg: 4
    target_wander: 4.4
    standoff: 220.0
    distance_cost: 0.76
    risk_cost: 55.0
    other_targets: 0.0
  episode_steps: 200
  speed_noise: 0.0
  turn_noise: 0.0
  turn_lag: [0.0, 30.0]
  position_noise: [0.0, 3.0]
  compass_bias: [-0.175, 0.175]
  compass_noise: [0.0, 0.03]
  max_current: 0.3
  layout: scattered
  start_extent: 1000.0
  start_spread: 600.0
  start_spacing: 200.0
  min_start_distance: 40.0
  max_start_distance: 850.0
  motion: [static, linear, turning, stop_go, wander]
  min_target_speed: 0.2
  max_target_speed: 0.5
  levy_exponent: 1.9
  levy_extent: 800.0
  min_leg_steps: 35
  max_leg_steps: 100
  min_target_turn: 0.0
  max_target_turn: 1.5707963267948966
  turn_by_speed: false
  min_spell_steps: 20
  max_spell_steps: 60
  wander_turn: [0.03, 0.15]
  min_depth: 15.0
  max_depth: 300.0
  depth_drift: [0.0, 1.0]
  depth_error: [-50.0, 50.0]
  depth_unknown: 0.2
  range_loss: [0.1, 0.3]
  range_scale: [0.985, 1.015]
  range_offset: [-2.0, 2.0]
  range_jitter: 0.0
  range_noise: [1.0, 10.0]
  outlier_rate: [0.0, 0.15]
  min_outlier: 50.0
  max_outlier: 300.0
  echo_rate: [0.0, 0.13]
  echo_steps: [3, 7]
  bounce_rate: [0.0, 0.3]
  seabed_gap: [15.0, 45.0]
  false_rate: [0.0, 0.01]
  dropout_rate: [0.0, 0.1]
  dropout_steps: 20
  repeat_rate: [0.0, 1.0]
  range_every: 1
  range_delay: [0, 1]
  message_loss: 0.0
  message_range: 5000.0
  error_threshold: 15.0
  close_distance: 300.0
  stray_limits: 2.0
  fence: null
  reward:
    bonus: 1.0
    slope: 1.0e-05
    neutral_error: 4.0
    neutral_distance: 700.0
    out_of_range: -0.1
    out_of_world: -100.0
    target_collision: -1.0
    vehicle_collision: -10.0
  shaping:
    risk_cost: 5.0
    advice_cost: 0.5
    precision_bonus: 1.0
    own_credit: 0.0
  error_steps: 100
  lost_error: 50.0
algorithm:
  name: masac
  gamma: 0.985
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: 450000
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: -20.0
  reward_scale: 0.1
  critic: local
  privileged: true
  shared: true
  agent_id: false
  hidden: [8, 8]
  activation: relu
  layer_norm: false
  normalize: true
  attention: 0
  network: null
  critic_network: null
  eager: false
  cuda_graph: false
  history: 0
  batch_size: 8
  batch_doubles_every: null
  batch_limit: 2048
  n_step: 3
  huber: null
  tau: 0.1
  actor_every: 2
  factored: false
  temperature: 0.05
  learn_temperature: true
  target_entropy: -1.5
groups: {}
replay:
  capacity: 48
  finite_horizon: false
  prioritized: false
  alpha: 0.7
  epsilon: 0.01
  beta: 0.4
  beta_steps: 1000000
train:
  steps: 70
  warmup: 20
  steps_per_update: 4.0
  minutes: null
  init: null
  resume: false
eval:
  every: 40
  episodes: 2
  sample: false
  group: null
checkpoint:
  every: 1000000
  keep: 0
  gif: false
log:
  every: 20
  window: 4
  windows: {}
  progress: false
callbacks: []
