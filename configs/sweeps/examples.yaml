# Bare configs of the tasks in examples/tasks.py. Run it with PYTHONPATH=examples.
train:
  steps: 200_000
sweep:
  variants:
    Heating: {env.name: "tasks:Heating"}
    Supply: {env.name: "tasks:Supply"}
    Beam: {env.name: "tasks:Beam"}
    Channels: {env.name: "tasks:Channels"}
  grid:
    algorithm.name: [masac, maddpg, matd3, mahrsac]
    seed: [1, 2, 3]
