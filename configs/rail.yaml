# Eight trains cross a random Flatland railway. It needs the `rail` extra.
env:
  name: rail
algorithm:
  name: a3c
  gamma: 0.97
  actor_lr: 5e-4
  lr_half_life: 500_000
  reward_floor: -30
  reward_scale: 0.05
  rollout: 384
  validity: 0.002
  consistent: true
  override_decay: 0.02
  guide: rules
  guidance: {fork: 0.75}
  expert: expert
  priming: 200
train:
  steps: 500_000
eval:
  every: 250_000
  episodes: 100
checkpoint:
  every: 100_000
