# `sea-fleet`, with messages that carry only 300 m.
extends: sea-fleet
env:
  message_range: 300
  urgency: 1.5
  commitment: 30
  orbit_radius: 110
  script:
    radius_per_seat: 45
    tolerable_risk: 0.015
