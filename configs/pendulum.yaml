# Gymnasium's pendulum, swung up and balanced.
env:
  name: gymnasium
  id: Pendulum-v1
algorithm:
  name: masac
  gamma: 0.98
  n_step: 3
  batch_size: 128
  reward_scale: 0.1
replay:
  capacity: 100_000
train:
  steps: 40_000
  warmup: 3200
  steps_per_update: 8
eval:
  every: 8000
  episodes: 48
log:
  every: 3200
