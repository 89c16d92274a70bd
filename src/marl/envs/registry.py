"""The built-in environments."""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from marl.core.errors import UserError
from marl.core.memory import require_memory
from marl.core.registry import Registry, import_object
from marl.envs.adapters.settings import GymnasiumSettings, PettingZooSettings, VmasSettings
from marl.envs.particle import settings as particle
from marl.envs.rail.settings import DispatchSettings, RailSettings
from marl.envs.settings import EnvSettings
from marl.envs.tracking.settings import TrackingSettings

if TYPE_CHECKING:
    from marl.envs.contract import Environment, Purpose

MANY_WORLDS = 10_000
SCENARIOS = "marl.envs.particle.scenarios"
TASKS = "marl.envs.particle.coordination"

ENVIRONMENTS = Registry[EnvSettings](
    "env.name",
    EnvSettings,
    {
        "tracking": (TrackingSettings, "marl.envs.tracking.environment:Tracking"),
        "simple": (particle.SimpleSettings, f"{SCENARIOS}.simple:Simple"),
        "simple_adversary": (particle.AdversarySettings, f"{SCENARIOS}.adversary:Adversary"),
        "simple_crypto": (particle.CryptoSettings, f"{SCENARIOS}.crypto:Crypto"),
        "simple_push": (particle.PushSettings, f"{SCENARIOS}.push:Push"),
        "simple_reference": (particle.ReferenceSettings, f"{SCENARIOS}.reference:Reference"),
        "simple_speaker_listener": (
            particle.SpeakerListenerSettings,
            f"{SCENARIOS}.speaker_listener:SpeakerListener",
        ),
        "simple_spread": (particle.SpreadSettings, f"{SCENARIOS}.spread:Spread"),
        "simple_tag": (particle.TagSettings, f"{SCENARIOS}.tag:Tag"),
        "simple_tag_guided": (particle.TagGuidedSettings, f"{SCENARIOS}.tag_guided:TagGuided"),
        "simple_world_comm": (particle.WorldCommSettings, f"{SCENARIOS}.world_comm:WorldComm"),
        "coord_spread": (particle.CoordSpreadSettings, f"{TASKS}.spread:CoordSpread"),
        "coord_bounce": (particle.BounceSettings, f"{TASKS}.bounce:Bounce"),
        "coord_compromise": (particle.CompromiseSettings, f"{TASKS}.compromise:Compromise"),
        "coord_chase": (particle.ChaseSettings, f"{TASKS}.chase:Chase"),
        "rail": (RailSettings, "marl.envs.rail.environment:Rail"),
        "rail_dispatch": (DispatchSettings, "marl.envs.rail.environment:RailDispatch"),
        "gymnasium": (GymnasiumSettings, "marl.envs.adapters.incoming:adapt"),
        "pettingzoo": (PettingZooSettings, "marl.envs.adapters.incoming:adapt"),
        "vmas": (VmasSettings, "marl.envs.adapters.vmas.environment:Vmas"),
    },
)


def make_environment(settings: EnvSettings, worlds: int, purpose: "Purpose") -> "Environment":
    what = f"env.worlds: {worlds:,} worlds"
    try:
        if worlds > MANY_WORLDS:  # building them may itself fill the memory
            check_memory(settings, worlds, purpose)
        environment = _build(settings, worlds, purpose)
    except MemoryError as error:
        size = str(error).partition(" for an array")[0]
        raise UserError(f"{what} do not fit in memory. {size}.") from error
    # Zeroed arrays take no memory until they are used, so this is still in time.
    require_memory(_size(environment), what)
    return environment


def check_memory(settings: EnvSettings, worlds: int, purpose: "Purpose") -> None:
    require_memory(worlds * world_bytes(settings, purpose), f"env.worlds: {worlds:,} worlds")


def world_bytes(settings: EnvSettings, purpose: "Purpose") -> int:
    with closing(_build(settings, 1, purpose)) as one, closing(_build(settings, 2, purpose)) as two:
        return _size(two) - _size(one)


def _build(settings: EnvSettings, worlds: int, purpose: "Purpose") -> "Environment":
    build = ENVIRONMENTS.implementation(settings.name)
    if ":" in settings.name:
        build = partial(import_object("marl.envs.checks:build_checked"), build)  # it loads NumPy
    environment: Environment = build(settings, worlds, purpose)
    return environment


def _size(environment: "Environment") -> int:
    views = [array for view in environment.views.values() for array in view.state().values()]
    return sum(array.nbytes for array in [*views, *(environment.state() or {}).values()])
