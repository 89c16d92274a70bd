"""Measure this project's speed and memory, alone or beside its peers."""
