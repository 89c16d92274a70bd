# MaMuJoCo's HalfCheetah, as two agents with three joints each. Each is paid the robot's whole
# reward, so compare `return`. MuJoCo writes its warnings to MUJOCO_LOG.TXT.
#
#   pip install ".[pettingzoo]" gymnasium-robotics
#   marl train examples/cheetah.yaml --out logs/cheetah
#   marl eval logs/cheetah --trust
#   MUJOCO_GL=egl marl render logs/cheetah env.episode_steps=50 --trust   # with Mesa's EGL, say
env:
  name: pettingzoo
  id: gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1
  options: {scenario: HalfCheetah, agent_conf: 2x3}
train:
  steps: 2e5
