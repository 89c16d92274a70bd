"""A fast, repeatable trainer for multi-agent reinforcement learning."""
