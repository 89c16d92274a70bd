# Two agents stretch a spring to bounce a falling ball at a target.
extends: coord-spread
env:
  name: coord_bounce
