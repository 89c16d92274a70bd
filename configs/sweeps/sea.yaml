# The presets of the rough sea.
extends: sea
sweep:
  variants:
    sea: {}
    sea-fleet: {extends: sea-fleet}
    sea-search: {extends: sea-search}
    sea-survey: {extends: sea-survey}
    sea-glider: {extends: sea-glider}
    sea-relay: {extends: sea-relay}
    utracking: {extends: utracking}
    utracking-fast: {extends: utracking-fast}
    utracking-fleet: {extends: utracking-fleet}
  grid:
    seed: [1, 2, 3]
