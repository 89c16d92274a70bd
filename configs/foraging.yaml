# Two agents collect food on Level-Based Foraging's 8 × 8 grid, and each piece takes both to lift.
env:
  name: gymnasium
  id: lbforaging:Foraging-8x8-2p-2f-coop-v3
  team_reward: true
  worlds: 64
algorithm:
  name: qmix
  shared: true  # food is rare, but the two must learn the same thing
replay:
  prioritized: true
train:
  steps: 800_000
  steps_per_update: 24
