"""What every other package builds on: errors, spaces, batches, files and the kernel cache."""
