# Two predators trap a faster, scripted prey against the walls.
env:
  name: coord_chase
  worlds: 512
algorithm:
  name: maddpg
  shared: true
  gamma: 0.96
  n_step: 2
  tau: 0.1
  normalize: true
  layer_norm: true
  value_rescaling: true  # values grow a thousandfold as the trap is learned
  action_penalty: 2e-3
  lr_half_life: 1_500_000
  noise: {kind: ou, scale: 1.5, decay: linear, decay_steps: 3_000_000, final_scale: 0.3}
replay:
  capacity: 1_500_000
train:
  steps: 3_000_000
eval:
  every: 250_000
