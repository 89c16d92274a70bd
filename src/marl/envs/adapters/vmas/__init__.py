"""The scenarios of VMAS, the Vectorized Multi-Agent Simulator."""
