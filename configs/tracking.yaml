# One vehicle follows a moving target through a calm sea.
env:
  name: tracking
  orbit_radius: 170
  script:
    opening_steps: 4
    lead: 0.7
  shaping:
    risk_cost: 30  # collisions are too rare to learn from alone
train:
  steps: 1_500_000
