"""Learning algorithms, one to a file. They see spaces, never an environment."""
