# `spread` in the real mpe2, through the PettingZoo adapter.
extends: spread
env:
  name: pettingzoo
  id: mpe/simple_spread_v4
  options: {continuous_actions: true}
train:
  steps: 500_000
