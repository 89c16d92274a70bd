# MAPPO on two presets that were tuned for other algorithms, for docs/algorithms.md.
sweep:
  variants:
    spread: {extends: spread}
    tracking: {extends: tracking}
  grid:
    algorithm.name: [mappo]
    train.steps: [2_000_000]
    seed: [1, 2, 3]
