"""The run folder: its checkpoints and metrics."""
