"""Pictures, tables and recordings made from results."""
