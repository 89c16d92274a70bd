"""Networks stacked along a leading dimension, so that no Python loop runs over agents."""
