"""The mixture Kalman filter, which learns the sea that it is in."""
