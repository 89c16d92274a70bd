# So that the rate is mostly the world's, and not the estimator's.
extends: tracking
env:
  estimator: kalman_bank
