name: matd3-tag-groups
seed: 1
device: cpu
threads: 1
env:
  name: simple_tag_guided
  worlds: 2
  continuous_actions: true
  episode_steps: 100
  runner_variance: 0.0
  predators: 2
  prey: 1
  catch_reward: null
  exit_penalty: 500.0
algorithm:
  name: matd3
  gamma: 0.95
  actor_lr: 0.001
  critic_lr: 0.002
  lr_half_life: null
  weight_decay: 0.0
  gradient_clip: null
  reward_floor: null
  reward_scale: 0.01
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
  history: 0
  batch_size: 8
  batch_doubles_every: null
  batch_limit: 2048
  n_step: 3
  huber: null
  tau: 0.02
  actor_every: 2
  factored: false
  noise:
    kind: gaussian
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
  value_rescaling: false
  target_noise: 0.2
  target_noise_clip: 0.5
  cloning: 0.0
groups:
  prey:
    algorithm:
      critic: pooled
      name: masac
    policy: null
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
  group: predator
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
