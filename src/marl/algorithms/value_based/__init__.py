"""Algorithms that learn the value of each discrete action, one in each file."""
