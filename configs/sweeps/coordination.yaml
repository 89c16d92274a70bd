# MADDPG, TeamReg and CoachReg on the four coordination tasks, each with the same search budget.
env:
  worlds: 512
train:
  steps: 1_500_000
sweep:
  variants:
    Chase: {extends: coord-chase}
    Spread: {extends: coord-spread}
    Bounce: {extends: coord-bounce}
    Compromise: {extends: coord-compromise}
  grid:
    algorithm.name: [maddpg, teamreg, coachreg]
    seed: [41, 42, 43, 44, 45]
  search:
    trials: 8
    grace: 0.6  # a sparse reward is found late
    ranges:
      algorithm.actor_lr: {log_uniform: [3e-4, 2e-3]}
      algorithm.predicting: {log_uniform: [1e-4, 0.1]}
      algorithm.predictable: {log_uniform: [1e-4, 0.1]}
      algorithm.follow_coach: {log_uniform: [1e-3, 1]}
      algorithm.coached_value: {log_uniform: [0.1, 2]}
