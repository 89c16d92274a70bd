name: masac-speaker
seed: 1
device: cpu
threads: 1
env:
  name: simple_speaker_listener
  worlds: 2
  continuous_actions: true
  episode_steps: 25
algorithm:
  name: masac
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
  hidden: [8, 8]
  layer_norm: false
  normalize: false
  attention: 0
  history: 0
  batch_size: 8
  batch_doubles_every: null
  batch_limit: 2048
  tau: 0.02
  actor_every: 1
  n_step: 1
  huber: null
  temperature: 0.05
  learn_temperature: true
  target_entropy: null
groups:
  listener:
    algorithm:
      name: matd3
    policy: null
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
