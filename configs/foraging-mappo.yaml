# MAPPO on the same task.
extends: foraging
algorithm:
  name: mappo
replay:
  prioritized: false
train:
  steps: 1_000_000
