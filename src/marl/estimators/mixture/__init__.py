"""The mixture Kalman filter, which learns the sea that it is in. Start with `filter`.

Its constants were fitted together by stochastic search in the tests' plain sea, then rounded
towards caution.
"""
