# A speaker learns to name a landmark, and a listener to go there.
env:
  name: simple_speaker_listener
algorithm:
  name: masac
  gamma: 0.8
  n_step: 3
  batch_size: 128
  hidden: [128, 128]
  normalize: true
  # Otherwise all of the speaker's units can die for two goals, which then share one message.
  layer_norm: true
  actor_every: 2
  tau: 0.04
  temperature: 0.01
  lr_half_life: 300_000
  # The squared distance is tiny near the goal. These keep far steps from drowning it.
  huber: 0.02
  reward_floor: -1
replay:
  capacity: 200_000
train:
  steps: 700_000
  steps_per_update: 64
eval:
  every: 50_000
