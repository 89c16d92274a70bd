# Three vehicles follow three moving targets.
extends: tracking
env:
  agents: 3
  targets: 3
