"""Training the many runs of a sweep, in local processes or on a Ray cluster."""
