# MADDPG, TeamReg and CoachReg on the four coordination tasks, each with the same search budget.
sweep:
  variants:
    Spread: {extends: coord-spread}
    Bounce: {extends: coord-bounce}
    Compromise: {extends: coord-compromise}
    Chase: {extends: coord-chase}
  grid:
    algorithm.name: [maddpg, teamreg, coachreg]
    seed: [1, 2, 3, 4, 5]
  search:
    trials: 20
    grace: 0.6  # a sparse reward is found late
    ranges:
      algorithm.action_penalty: {log_uniform: [1e-6, 1e-2]}
      algorithm.gamma: {choice: [0.95, 0.98, 0.99]}
      algorithm.n_step: {integer: [1, 5]}
      algorithm.critic: {choice: [central, local]}
      algorithm.noise.scale: {uniform: [0.5, 3]}
      algorithm.predicting: {log_uniform: [1e-3, 1]}
      algorithm.predictable: {log_uniform: [1e-3, 1]}
      algorithm.follow_coach: {log_uniform: [1e-2, 10]}
      algorithm.coached_value: {log_uniform: [1e-2, 10]}
