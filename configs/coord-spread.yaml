# Three agents are paid only while they are inside landmarks.
env:
  name: coord_spread
algorithm:
  name: matd3  # with MADDPG, the third agent often finds no landmark
train:
  steps: 3_000_000
