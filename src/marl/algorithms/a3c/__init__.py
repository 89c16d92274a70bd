"""A3C. Its worker processes, and the worlds that they step, are in `training/asynchronous.py`."""
