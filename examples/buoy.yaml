# Run it with PYTHONPATH=examples.
env:
  name: buoy:Buoy
train:
  steps: 3e4
