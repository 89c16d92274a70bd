"""What is measured of a stored run, by the release that wrote it and by every later one."""

import json
import math
from contextlib import closing

import numpy as np
import torch
from safetensors import safe_open

import marl
from marl.core.device import seeded_torch
from marl.envs.registry import make_environment
from marl.runs.folder import Run
from marl.training.asynchronous import AsynchronousTrainer
from marl.training.synchronous import SynchronousTrainer


def learned_groups(run):
    with safe_open(run / "checkpoints/last.safetensors", "numpy") as file:
        return json.loads(file.metadata()["tree"])["policies"]


def acted(run):
    """Each group's actions on three made-up observations in a row, so that memory shows."""
    actions = {}
    for group, saved in learned_groups(run).items():
        actor = marl.load_policy(run, group, checkpoint="last")
        shape = (3, 1, len(saved["agents"]), saved["observation_size"])
        observations = np.sin(np.arange(math.prod(shape))).reshape(shape)
        actions[group] = [actor.act(observation).ravel().tolist() for observation in observations]
    return actions


def scored(run):
    return marl.evaluate(run, checkpoint="last", episodes=16)["metrics"]["return"]["mean"]


def flown(policy):
    """The rudder and the estimate at the end of an arc round a target at (150, 40), 60 m down."""
    pilot = marl.Pilot(policy)
    for step in range(25):
        angle = step / 5
        x, y = 150 * math.sin(angle), 150 * (1 - math.cos(angle))
        command = pilot.step(30.0 * step, (x, y), angle, 60, math.dist((x, y, 0), (150, 40, 60)))
    return [command.rudder, *command.estimate.tolist()]


def held_and_stored(run):
    """By path, each value in the run's `last`: as a trainer holds it after loading, and as read."""
    opened, cpu = Run.open(run), torch.device("cpu")
    experiment, stored = opened.experiment(), opened.read("last")
    kind = AsynchronousTrainer if experiment.algorithm.name == "a3c" else SynchronousTrainer
    with (
        seeded_torch(0, 1, cpu),
        closing(make_environment(experiment.env, experiment.env.worlds, "train")) as env,
        closing(kind(experiment, env, cpu, opened.read("last"))) as trainer,
    ):
        held = leaves(trainer.snapshot() | {"experience": trainer.experience()})
    replay = stored["experience"]["learner"].get("replay")
    table, width = (
        "/experience/learner/replay/ring/table",
        replay["ring"]["table"].shape[1] if replay else 0,
    )
    if width and len(held[table][0]) > width:  # it has gained columns for masks, which allow all
        fields = trainer.learner.replay.ring.fields
        masks = np.concatenate([np.r_[x] for name, (x, _) in fields.items() if "valid" in name])
        assert (np.array(held[table])[:, masks] == 1).all()
        held[table] = np.delete(held[table], masks, 1).tolist()
    stored = leaves({key: stored[key] for key in ("step", "policies", "learner", "experience")})
    if stored.get("/experience/worlds", True) is None:  # they cannot be saved, and so restart
        del stored["/experience/learner/replay/ages"]
    return {key: held[key] for key in stored}, stored


def leaves(node, path=""):
    if not isinstance(node, dict):
        return {path: np.asarray(node).tolist()}
    return {k: x for key in node for k, x in leaves(node[key], f"{path}/{key}").items()}
