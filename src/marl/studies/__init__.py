"""Many runs at once: sweeps, the machines that they run on, and scores over seeds."""
