# Two predators trap a faster, scripted prey against the walls.
env:
  name: coord_chase
algorithm:
  name: maddpg
train:
  steps: 3_000_000
