# `sea-fleet`, with messages that carry only 300 m.
extends: sea-fleet
env:
  message_range: 300
