# No learner key is set. Each case names its task.
algorithm:
  name: masac
log:
  progress: false
