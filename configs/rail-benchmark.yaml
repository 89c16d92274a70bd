# The 50 fixed railways on which a policy is scored: marl eval RUN --env rail-benchmark.
extends: rail
env:
  maps: benchmark
