# Bare configs on the terms of published figures. Run it with PYTHONPATH=examples.
sweep:
  variants:
    Spread: {env.name: simple_spread, algorithm.name: maddpg, train.steps: 5e6}
    Recurrent spread: {env.name: simple_spread, algorithm.name: mahrsac, train.steps: 5e6}
    Older reference: {env.name: "older_mpe:Reference"}
    Older speaker-listener: {env.name: "older_mpe:SpeakerListener"}
  grid:
    seed: [1, 2, 3, 4, 5]
