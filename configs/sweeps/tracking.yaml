# The calm tracking presets.
extends: tracking
sweep:
  variants:
    tracking: {}
    static: {extends: tracking-static}
    classic: {extends: tracking-classic}
    hard: {extends: tracking-hard}
    fleet: {extends: tracking-fleet}
  grid:
    seed: [1, 2, 3]
