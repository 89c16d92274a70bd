name: maddpg-chase-rescaled
seed: 1
device: cpu
threads: 1
env:
  name: coord_chase
  worlds: 2
  continuous_actions: true
  episode_steps: 100
  use_max_speed: false
  use_dense_rewards: false
  individual_reward: false
  prey_variance: 0.0
algorithm:
  name: maddpg
  gamma: 0.96
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: 1500000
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
  layer_norm: true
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
  n_step: 2
  huber: null
  tau: 0.1
  actor_every: 1
  factored: false
  noise:
    kind: ou
    sigma: 0.2
    mu: 0.0
    theta: 0.15
    dt: 1.0
    x0: 0.0
    scale: 1.5
    decay: linear
    decay_steps: 3000000
    final_scale: 0.3
  action_penalty: 0.002
  value_rescaling: true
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
  every: 500000
  keep: 0
  gif: false
log:
  every: 20
  window: 4
  windows: {}
  progress: false
callbacks: []
