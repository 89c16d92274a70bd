# Three agents are paid only while they are inside landmarks.
env:
  name: coord_spread
algorithm:
  name: maddpg
train:
  steps: 3_000_000
