"""The built-in environments."""

from typing import TYPE_CHECKING

from marl.envs.adapters.settings import GymnasiumSettings, PettingZooSettings
from marl.envs.particle import settings as particle
from marl.envs.settings import EnvSettings
from marl.envs.tracking.settings import TrackingSettings
from marl.registry import Registry

if TYPE_CHECKING:
    from marl.envs.base import Environment, Purpose

SCENARIOS = "marl.envs.particle.scenarios"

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
        "gymnasium": (GymnasiumSettings, "marl.envs.adapters.incoming:adapt"),
        "pettingzoo": (PettingZooSettings, "marl.envs.adapters.incoming:adapt"),
    },
)


def make_environment(settings: EnvSettings, worlds: int, purpose: "Purpose") -> "Environment":
    environment: Environment = ENVIRONMENTS.implementation(settings.name)(settings, worlds, purpose)
    return environment
