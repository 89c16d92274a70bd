# Each train chooses its own route, and when to go or wait. It needs the `rail` extra.
env:
  name: rail_dispatch
  training_fleets: [8, 8, 20, 20, 50]
algorithm:
  name: a3c
  workers: 1
  gamma: 0.97
  actor_lr: 2e-3
  lr_half_life: 25_000
  normalize: true
  reward_floor: -30
  reward_scale: 0.05
  rollout: 16
  validity: 0
  entropy_bonus: 0
  override_decay: 1
  expert: planner
  priming: 40
  dagger: 460
train:
  steps: 100_000
eval:
  every: 25_000
  episodes: 50
checkpoint:
  every: 100_000
