# Three seeds of `tag`, for docs/particle.md.
extends: tag
sweep:
  grid:
    seed: [1, 2, 3]
