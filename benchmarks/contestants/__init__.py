"""One module for each worker process. Its public functions are cases, and return a `Trial`."""
