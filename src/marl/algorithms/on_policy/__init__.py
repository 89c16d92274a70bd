"""Algorithms that learn from their latest steps, one in each file."""
