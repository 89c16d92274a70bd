# Two predators trap a faster, scripted prey against the walls.
env:
  name: coord_chase
algorithm:
  name: maddpg
  shared: true
  gamma: 0.97
  n_step: 2
  tau: 0.1
  normalize: true
  layer_norm: true
  value_rescaling: true  # values grow a thousandfold as the trap is learned
  lr_half_life: 1_000_000
  noise: {kind: ou, scale: 1.5, decay: linear, decay_steps: 1_500_000, final_scale: 0.3}
replay:
  capacity: 1_500_000
train:
  steps: 1_500_000
eval:
  every: 150_000
