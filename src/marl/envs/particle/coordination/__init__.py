"""The four sparse-reward coordination tasks of Roy et al. (2020)."""
