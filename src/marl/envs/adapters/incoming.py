"""Other people's environments, behind the environment contract."""

from marl.envs.adapters.copies import Copies
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.adapters.workers import Workers
from marl.envs.contract import Environment, Purpose


def adapt(settings: ForeignSettings, worlds: int, purpose: Purpose) -> Environment:
    if settings.workers and purpose != "draw":
        return Workers(settings, worlds)
    return Copies(settings, worlds, drawn=purpose == "draw")
