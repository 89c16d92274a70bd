"""A policy outside the trainer: exporting it, loading it and flying it."""
