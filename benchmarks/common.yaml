# The training that the peers do too, at the sizes in work.py. It extends no preset, so that tuning
# one cannot change the work.
env:
  name: simple_spread
algorithm:
  name: maddpg
  gamma: 0.9
  critic: central
  shared: false
  actor_every: 1
  n_step: 1
log:
  progress: false
