# One vehicle follows a moving target, with a bank of Kalman filters.
env:
  name: tracking
