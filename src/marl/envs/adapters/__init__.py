"""To and from PettingZoo and Gymnasium."""
