# The papers' plain MADDPG, MATD3 and MASAC, as baselines: extend this, and name your own `env`.
env:
  name: simple_spread
algorithm:
  name: masac
  # The defaults of MADDPG's published code.
  gamma: 0.95
  actor_lr: 0.01
  critic_lr: 0.01
  batch_size: 1024
  hidden: [64, 64]
  tau: 0.01
  gradient_clip: 0.5
  action_penalty: 1e-3
  # Each of marl's departures, undone.
  critic: central
  shared: false
  pessimism: 1
  actor_every: null
  n_step: 1
  wander: 0
  temperature: 0.2
  lr_half_life: null
  reward_scale: 1
  normalize: false
  layer_norm: false
replay:
  capacity: 1_000_000
train:
  warmup: 25_600
  steps_per_update: 100
