# Bare configs: a task, an algorithm's name and a length. Its last two tasks need the packages
# gymnasium[box2d,mujoco] and gymnasium-robotics.
sweep:
  variants:
    Spread: {env.name: simple_spread, train.steps: 1e6}
    Discrete spread: {env: {name: simple_spread, continuous_actions: false}, train.steps: 1e6}
    Speaker: {env.name: simple_speaker_listener, train.steps: 7e5}
    Tag: {env.name: simple_tag, groups.agent.policy: runner, train.steps: 1e6}
    Tracking: {env.name: tracking, env.estimator: kalman_bank, train.steps: 1.5e6}
    Sparse chase: {env.name: coord_chase, train.steps: 3e6}
    Sparse spread: {env.name: coord_spread, train.steps: 3e6}
    Bounce: {env.name: coord_bounce, train.steps: 3e6}
    Pendulum: {env: {name: gymnasium, id: Pendulum-v1}, train.steps: 2e4}
    LunarLander: {env: {name: gymnasium, id: LunarLanderContinuous-v3}, train.steps: 1.5e5}
    HalfCheetah:
      env:
        name: pettingzoo
        id: gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1
        options: {scenario: HalfCheetah, agent_conf: 2x3}
      train.steps: 2e5
  grid:
    algorithm.name: [masac, maddpg, matd3, mahrsac]
    seed: [1, 2, 3]
