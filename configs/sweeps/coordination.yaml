# MADDPG, TeamReg and CoachReg on the four coordination tasks, with equal steps and settings.
sweep:
  variants:
    spread: {extends: coord-spread}
    bounce: {extends: coord-bounce}
    compromise: {extends: coord-compromise}
    chase: {extends: coord-chase}
  grid:
    algorithm.name: [maddpg, teamreg, coachreg]
    seed: [1, 2, 3]
