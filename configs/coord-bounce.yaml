# Two agents stretch a spring to bounce a falling ball at a target.
env:
  name: coord_bounce
algorithm:
  name: maddpg
train:
  steps: 3_000_000
