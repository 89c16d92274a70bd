# A turning target, heard through noise, echoes and losses.
extends: tracking
env:
  motion: turning
  min_target_speed: 0.2
  max_target_speed: 0.5
  range_jitter: 0
  range_noise: 10
  outlier_rate: 0.02
  range_loss: 0.2
  shaping:
    risk_cost: 10
    precision_bonus: 1  # an error under 3 m is too rare here to learn from
train:
  steps: 2_000_000
