# The presets of the rough sea.
extends: sea
sweep:
  variants:
    sea: {}
    sea-fleet: {extends: sea-fleet}
    utracking: {extends: utracking}
    utracking-fast: {extends: utracking-fast}
    utracking-fleet: {extends: utracking-fleet}
  grid:
    seed: [1, 2, 3]
