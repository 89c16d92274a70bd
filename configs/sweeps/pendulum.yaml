# Three seeds of `pendulum`, for docs/particle.md.
extends: pendulum
sweep:
  grid:
    seed: [1, 2, 3]
