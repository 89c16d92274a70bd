# Three particles cover three landmarks without bumping into each other.
env:
  name: simple_spread
algorithm:
  name: maddpg
train:
  steps: 1_000_000
