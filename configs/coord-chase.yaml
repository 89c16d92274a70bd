# Two predators trap a faster, scripted prey against the walls.
extends: coord-spread
env:
  name: coord_chase
algorithm:
  shared: true
  critic: central
  factored: false
  action_penalty: 1e-5
  lr_half_life: 1_000_000
  hidden: [128, 128]
  gamma: 0.98
  n_step: 2
  batch_size: 512
  noise: {scale: 1, final_scale: 0.1}
replay:
  capacity: 200_000
train:
  steps: 1_500_000
eval:
  every: 150_000
