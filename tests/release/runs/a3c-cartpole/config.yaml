name: a3c-cartpole
seed: 1
device: cpu
threads: 1
env:
  name: gymnasium
  worlds: 1
  id: CartPole-v1
  options: {}
  workers: 0
algorithm:
  name: a3c
  gamma: 0.99
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: null
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 1.0
  critic: local
  privileged: false
  shared: true
  hidden: [8]
  layer_norm: false
  normalize: false
  attention: 0
  workers: 1
  round: 2
  rollout: 64
  entropy_bonus: 0.003
  validity: 0.5
  sample: true
  consistent: false
  pruning_step: 0.0
  override_decay: 0.00085
  guide: null
  guidance: {}
  expert: null
  priming: 0
  demonstrations: 0.0
  imitation: 0.2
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
