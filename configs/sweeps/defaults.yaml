# Bare configs: a task and a length. Run it with PYTHONPATH=examples. Its last two tasks need the
# packages gymnasium[box2d,mujoco] and gymnasium-robotics.
sweep:
  variants:
    Discrete spread: {env: {name: simple_spread, continuous_actions: false}, train.steps: 1e6}
    Tag: {env.name: simple_tag, groups.agent.policy: runner, train.steps: 1e6}
    Sparse chase: {env.name: coord_chase, train.steps: 3e6}
    Sparse spread: {env.name: coord_spread, train.steps: 3e6}
    Heating: {env.name: "tasks:Heating", train.steps: 2e5}
    Supply: {env.name: "tasks:Supply", train.steps: 2e5}
    Beam: {env.name: "tasks:Beam", train.steps: 2e5}
    Channels: {env.name: "tasks:Channels", train.steps: 2e5}
    Pendulum: {env: {name: gymnasium, id: Pendulum-v1}, train.steps: 2e4}
    LunarLander: {env: {name: gymnasium, id: LunarLanderContinuous-v3}, train.steps: 1.5e5}
    HalfCheetah:
      env:
        name: pettingzoo
        id: gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1
        options: {scenario: HalfCheetah, agent_conf: 2x3}
      train.steps: 2e5
  grid:
    seed: [1, 2, 3]
