# MAPPO on the same task.
extends: foraging
algorithm:
  name: mappo
train:
  steps: 1_000_000
