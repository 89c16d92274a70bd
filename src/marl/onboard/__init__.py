"""What a vehicle computes from its own measurements. It never sees the truth or a simulator."""
