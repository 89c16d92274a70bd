"""The work that every contestant is given. Peers import this, so it needs no other package."""

WORLDS = 1024  # in a simulator that is timed alone
EPISODE_STEPS = 25

# Training on spread, with unshared networks and a central critic for each agent.
AGENTS = 3
HIDDEN = (64, 64)
BATCH = 256
STEPS_PER_UPDATE = 100
TRAINING_WORLDS = 200
CAPACITY = 100_000
WARMUP = 5_000

# SAC for one agent. The settings are RLtools' defaults, but for the batch.
SAC_OBSERVATIONS = 22  # as in tracking, which also has one action
SAC_RATE = 1e-3
SAC_GAMMA = 0.99
SAC_TAU = 0.005
SAC_TEMPERATURE = 0.5
