# Two agents on a short spring each want a landmark of their own.
extends: coord-spread
env:
  name: coord_compromise
algorithm:
  reward_scale: 0.1
