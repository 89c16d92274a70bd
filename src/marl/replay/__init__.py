"""Experience replay, kept on the device that learns from it."""
