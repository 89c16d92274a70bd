"""Algorithms that learn from replay, one in each file, and the learner that feeds them."""
