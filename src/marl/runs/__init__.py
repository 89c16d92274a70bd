"""A run on disk. `Run` reads one, and `RunWriter` creates or resumes one and writes to it."""
