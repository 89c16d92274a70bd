# Gymnasium's pendulum, swung up and balanced.
env:
  name: gymnasium
  id: Pendulum-v1
train:
  steps: 40_000
