"""Discs that push, chase and talk on a plane: one engine, and a short file per scenario."""
