# The algorithms on a fixed target, with nothing tuned for any one of them.
extends: tracking-static
sweep:
  variants:
    masac: {}
    maddpg: {algorithm.name: maddpg}
    matd3: {algorithm.name: matd3}
    prioritized: {replay.prioritized: true}
    mahrsac: {algorithm.name: mahrsac}
  grid:
    seed: [1, 2, 3]
