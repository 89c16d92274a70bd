name: mappo-spread
seed: 1
device: cpu
threads: 1
env:
  name: simple_spread
  worlds: 2
  continuous_actions: true
  episode_steps: 25
  agents: 3
  local_ratio: 0.5
  terminate_on_success: false
algorithm:
  name: mappo
  gamma: 0.99
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: null
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 1.0
  critic: central
  privileged: true
  shared: false
  hidden: [8]
  layer_norm: false
  normalize: true
  attention: 0
  history: 0
  core: lstm
  core_size: 4
  core_layers: 1
  sequence: 4
  rollout: 8
  epochs: 1
  minibatches: 2
  clip: 0.2
  gae_lambda: 0.95
  entropy_bonus: 0.003
groups: {}
replay:
  capacity: 48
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
