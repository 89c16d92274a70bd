"""The training loop, and the trainers that it drives."""
