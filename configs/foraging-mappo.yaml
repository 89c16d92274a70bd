# MAPPO on the same task, with the same networks.
extends: foraging
algorithm:
  name: mappo
  gae_lambda: 0.9
  entropy_bonus: 0.02
  critic_lr: 1e-3
  gradient_clip: 1
replay:
  prioritized: false
train:
  steps: 1_000_000
