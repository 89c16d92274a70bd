# Two agents collect food on Level-Based Foraging's 8 × 8 grid, and each piece takes both to lift.
env:
  name: gymnasium
  id: lbforaging:Foraging-8x8-2p-2f-coop-v3
  team_reward: true
  worlds: 64
algorithm:
  name: qmix
  gamma: 0.9
  n_step: 3
  batch_size: 128
  tau: 0.03
  epsilon_steps: 100_000
  hidden: [96, 96, 96]
  layer_norm: true
  normalize: true
  shared: true
  agent_id: true
replay:
  capacity: 200_000
  prioritized: true
train:
  steps: 800_000
  steps_per_update: 32
eval:
  every: 100_000
