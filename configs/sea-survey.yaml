# One boat finds four crawling tags within 1.5 km of its start, and keeps all four placed.
extends: sea-search
env:
  worlds: 64
  targets: 4
  episode_steps: 600
  error_steps: 200
  layout: field
  min_start_distance: 40
  max_start_distance: 1500
  error_threshold: 50
  close_distance: 0
  filter:
    hypotheses: 128
    turn_angle: 0.3
    turn_rate: 1e-5
  neighbours: 3
  orbit_radius: 150
  script:
    sweep: 0.52
    widening: 0.026
algorithm:  # a lap takes over a hundred steps
  gamma: 0.997
  n_step: 20
train:
  steps: 8_000_000
