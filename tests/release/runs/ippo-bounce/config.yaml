name: ippo-bounce
seed: 1
device: cpu
threads: 1
env:
  name: coord_bounce
  worlds: 2
  continuous_actions: true
  episode_steps: 100
  use_max_speed: false
algorithm:
  name: ippo
  gamma: 0.99
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: 1000000
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 1.0
  critic: local
  privileged: false
  shared: false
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
  core: none
  core_size: 64
  core_layers: 1
  sequence: 8
  rollout: 8
  epochs: 4
  minibatches: 4
  gae_lambda: 0.95
  entropy_bonus: 0.003
  clip: 0.2
groups: {}
replay:
  capacity: 1000000
  finite_horizon: true
  prioritized: false
  alpha: 0.7
  epsilon: 0.01
  beta: 0.4
  beta_steps: 1000000
train:
  steps: 70
  warmup: 10000
  steps_per_update: 128.0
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
