# A speaker learns to name a landmark, and a listener to go there.
env:
  name: simple_speaker_listener
train:
  steps: 700_000
