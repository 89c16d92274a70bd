"""Logs of real ranges: reading, smoothing, surveying and calibrating."""
