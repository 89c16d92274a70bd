# Three predators learn to catch a faster, scripted runner.
env:
  name: simple_tag
algorithm:
  name: maddpg
groups:
  agent: {policy: runner}
train:
  steps: 1_000_000
