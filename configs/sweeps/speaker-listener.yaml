# Three seeds of `speaker-listener`, for docs/particle.md.
extends: speaker-listener
sweep:
  grid:
    seed: [1, 2, 3]
