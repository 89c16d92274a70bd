# One boat looks for a tag that lies or drifts 1 to 1.6 km from where it was dropped.
extends: sea
env:
  episode_steps: 400
  min_start_distance: 1000
  max_start_distance: 1600
  motion: wander
  wander_turn: 0.03
  min_target_speed: 0
  max_target_speed: 0.1
  diving: 0
  filter:
    speed: 0.05
  shaping:
    risk_cost: 5
algorithm:  # a find pays an hour after the course that led to it
  gamma: 0.996
  n_step: 10
