# Three algorithms on `spread`, for docs/particle.md.
extends: spread
sweep:
  grid:
    algorithm.name: [maddpg, matd3, masac]
    seed: [1, 2, 3]
