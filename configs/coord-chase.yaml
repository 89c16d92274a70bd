# Two predators trap a faster, scripted prey against the walls.
extends: coord-spread
env:
  name: coord_chase
algorithm:
  reward_scale: 0.1
