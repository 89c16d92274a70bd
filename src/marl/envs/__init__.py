"""Environments that step many worlds at once. Nothing here imports torch."""
