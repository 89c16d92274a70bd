name: groups-format-3
seed: 1
device: auto
threads: 1
env:
  name: simple_tag
  worlds: 2
  continuous_actions: true
  episode_steps: 25
  runner_variance: 0.0
  predators: 3
  prey: 1
  obstacles: 2
  terminate_on_success: false
algorithm:
  name: masac
  gamma: 0.88
  actor_lr: 0.002
  critic_lr: 0.004
  lr_half_life: 36
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: null
  critic: mixed
  privileged: false
  shared: false
  agent_id: false
  hidden: [8]
  activation: relu
  layer_norm: true
  normalize: true
  attention: 0
  network: null
  critic_network: null
  eager: false
  cuda_graph: false
  history: 0
  batch_size: 16
  batch_doubles_every: null
  batch_limit: 2048
  n_step: 1
  huber: null
  tau: 0.1
  actor_every: 2
  factored: false
  wander: 1.0
  wander_steps: 120
  action_penalty: 0.001
  pessimism: 0.0
  temperature: 0.002
  learn_temperature: true
  target_entropy: null
groups:
  agent:
    algorithm:
      name: mahrsac
      core_size: 4
    policy: null
replay:
  capacity: 200
  finite_horizon: false
  prioritized: true
  alpha: 0.7
  epsilon: 0.01
  beta: 0.4
  beta_steps: 120
train:
  steps: 120
  warmup: 40
  steps_per_update: 8.0
  minutes: null
  init: null
  resume: false
eval:
  every: 60
  episodes: 4
  sample: null
  group: null
checkpoint:
  every: 500000
  keep: 0
  gif: false
log:
  every: 40
  window: 200
  windows: {}
  progress: false
callbacks: []
