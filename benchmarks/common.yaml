# The training that the peers do too, at the sizes in work.py. It extends no preset, so that tuning
# one cannot change the work, and it leaves out the departures that are marl's defaults.
env:
  name: simple_spread
algorithm:
  name: maddpg
  gamma: 0.9
  critic: central
  shared: false
  actor_every: 1
  n_step: 1
  tau: 0.02
  actor_lr: 1e-3
  critic_lr: 2e-3
  lr_half_life: null
  reward_scale: 1
  normalize: false
  layer_norm: false
  wander: 0
log:
  progress: false
