# Eight trains cross a random Flatland railway. It needs the `rail` extra.
env:
  name: rail
algorithm:
  name: a3c
  gamma: 0.95
  hidden: [64, 64]
  reward_scale: 0.05
  validity: 0.002
  consistent: true
  entropy_bonus: 0.0025
  guide: rules
  guidance: {fork: 0.75}
  override_decay: 0.005
  expert: expert
train:
  steps: 1_000_000
eval:
  every: 200_000
  episodes: 100
checkpoint:
  every: 100_000
