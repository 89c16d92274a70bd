# The presets with moving targets.
extends: tracking
sweep:
  variants:
    tracking: {}
    classic: {extends: tracking-classic}
    classic with memory: {extends: tracking-classic, algorithm.name: mahrsac}
    hard: {extends: tracking-hard}
    fleet: {extends: tracking-fleet}
  grid:
    seed: [1, 2, 3]
