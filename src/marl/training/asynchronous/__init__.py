"""A3C's way of training: worker processes that play whole episodes on shared parameters."""
