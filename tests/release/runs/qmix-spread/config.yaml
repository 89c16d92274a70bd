name: qmix-spread
seed: 1
device: cpu
threads: 1
env:
  name: simple_spread
  worlds: 2
  continuous_actions: false
  episode_steps: 25
  agents: 3
  local_ratio: 0.5
  terminate_on_success: false
algorithm:
  name: qmix
  gamma: 0.9
  actor_lr: 0.001
  critic_lr: 0.001
  lr_half_life: 1000000
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 1.0
  critic: central
  privileged: false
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
  core: none
  core_size: 64
  core_layers: 1
  sequence: 8
  burn_in: 4
  history: 0
  batch_size: 8
  batch_doubles_every: null
  batch_limit: 2048
  n_step: 3
  huber: null
  tau: 0.02
  target_every: 1
  double_q: true
  epsilon: 1.0
  final_epsilon: 0.05
  epsilon_steps: 50000
  mixer_size: 4
  hypernetwork_size: 4
groups: {}
replay:
  capacity: 48
  finite_horizon: false
  prioritized: true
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
  every: 500000
  keep: 0
  gif: false
log:
  every: 20
  window: 4
  windows: {}
  progress: false
callbacks: []
