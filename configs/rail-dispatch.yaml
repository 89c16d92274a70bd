# Each train chooses its own route, and when to go or wait. It needs the `rail` extra.
env:
  name: rail_dispatch
  training_fleets: [8, 20, 50]
algorithm:
  name: a3c
  workers: 1
  gamma: 0.998  # much less, and putting off a long trip for ever would pay
  actor_lr: 5e-3
  lr_half_life: 15_000
  reward_floor: -30
  reward_scale: 0.05
  rollout: 8
  validity: 0
  entropy_bonus: 0
  override_decay: 1
  expert: planner
  imitation: 1
  priming: 40
  dagger: 600
train:
  steps: 70_000
eval:
  every: 35_000
  episodes: 50
