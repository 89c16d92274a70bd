"""Estimators of a target's position. They see pings and nothing else."""
