# Two predators and their prey learn against each other, and must stay in the arena.
env:
  name: simple_tag_guided
  predators: 2
algorithm:
  name: maddpg
  gamma: 0.95
  n_step: 3
  batch_size: 128
  shared: true
  normalize: true
  reward_scale: 0.01
groups:
  prey:
    algorithm: {critic: local}
replay:
  capacity: 500_000
train:
  steps: 1_000_000
  steps_per_update: 64
eval:
  group: predator
