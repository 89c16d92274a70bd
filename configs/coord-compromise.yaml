# Two agents on a short spring each want a landmark of their own.
extends: coord-spread
env:
  name: coord_compromise
algorithm:
  shared: true
  gamma: 0.97
  lr_half_life: 500_000
  noise: {scale: 2, final_scale: 1}
train:
  steps: 1_500_000
  steps_per_update: 64
