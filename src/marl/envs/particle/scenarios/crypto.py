"""Alice tells Bob a secret over a channel that Eve hears too. Only Alice and Bob have the key."""

from collections.abc import Mapping

import numpy as np

from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import say
from marl.envs.particle.senses import see
from marl.envs.particle.settings import CryptoSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

EVE, BOB, ALICE = range(3)
WORDS = np.eye(4)  # of which the secret and the key are each one of the first two


class Crypto(ParticleWorld):
    links = ((ALICE, BOB), (ALICE, EVE))

    def __init__(self, settings: CryptoSettings, worlds: int, purpose: Purpose) -> None:
        agents = [
            Agents("eve", moves=False, symbols=4, colour="#d95b5b"),
            Agents("bob", moves=False, symbols=4, goals=2),  # his goal is the key
            Agents("alice", moves=False, symbols=4, goals=2, colour="#3fae5a"),  # hers the secret
        ]
        super().__init__(settings, worlds, agents, metrics=["decoded", "overheard"])

    def note_for(self, agent: int, scene: Mapping[str, Array]) -> str:
        secret, key, said = scene["goal"][ALICE], scene["goal"][BOB], scene["message"][agent]
        knows = ["has no key", f"has key {key}", f"has secret {secret} and key {key}"][agent]
        verdict = "right" if said.argmax() == secret else "wrong"
        act = f"says {said.argmax()}" if agent == ALICE else f"guesses {said.argmax()}: {verdict}"
        return f"{knows},\n{act}" if said.any() else knows

    def observe(self) -> None:
        observe(self.agents, self.said, self.observations)

    def score(self) -> None:
        score(self.agents, self.said, self.measures)

    def _script_heuristic(self, group: str) -> Intent:
        seen = self.views[group].observation
        if group == "eve":  # the least error that a guess can expect
            return say(np.broadcast_to(WORDS[:2].mean(0), seen.shape))
        return say(WORDS[seen[..., :4].argmax(-1) ^ seen[..., 4:].argmax(-1)])


@kernel
def observe(agents: Array, said: Array, observations: Array) -> None:
    for world in range(len(agents)):
        eve, bob, alice = agents[world, EVE], agents[world, BOB], agents[world, ALICE]
        rows, heard = observations[world], said[world, ALICE]
        see(eve, rows[EVE], heard)
        see(bob, rows[BOB], WORDS[bob.goal])
        see(bob, rows[BOB], heard)
        see(alice, rows[ALICE], WORDS[alice.goal])
        see(alice, rows[ALICE], WORDS[bob.goal])


@kernel
def error(guess: Array, secret: int) -> float:
    """The squared error of a guess. Silence is no guess, and costs nothing."""
    total, spoke = 0.0, False
    for symbol in range(len(guess)):
        total += (guess[symbol] - WORDS[secret, symbol]) ** 2
        spoke |= guess[symbol] != 0
    return total if spoke else 0.0


@kernel
def score(agents: Array, said: Array, measures: Array) -> None:
    for world in range(len(agents)):
        eve, bob, alice = agents[world, EVE], agents[world, BOB], agents[world, ALICE]
        eves_error = error(said[world, EVE], alice.goal)
        eve.reward = -eves_error
        alice.reward = bob.reward = eves_error - error(said[world, BOB], alice.goal)
        measures[world].decoded = said[world, BOB].argmax() == alice.goal
        measures[world].overheard = said[world, EVE].argmax() == alice.goal
