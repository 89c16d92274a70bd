"""Running an estimator over a log of real ranges, as `marl estimate` does."""
