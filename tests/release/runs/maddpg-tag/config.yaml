name: maddpg-tag
seed: 1
device: cpu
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
  name: maddpg
  gamma: 0.99
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: null
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 1.0
  critic: central
  privileged: false
  shared: false
  hidden: [8, 8]
  layer_norm: true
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
  noise:
    kind: ou
    sigma: 0.2
    mu: 0.0
    theta: 0.15
    dt: 1.0
    x0: 0.0
    scale: 1.0
    decay: constant
    decay_steps: 1000000
    final_scale: 0.0
  action_penalty: 0.001
groups:
  agent:
    algorithm: {}
    policy: runner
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
