# Two agents on a short spring each want a landmark of their own.
env:
  name: coord_compromise
algorithm:
  name: matd3
  shared: true
  critic: local
  factored: true  # both then serve the sum of their rewards
train:
  steps: 1_500_000
