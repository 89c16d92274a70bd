"""The built-in algorithms."""

from marl.algorithms.a3c.settings import A3cSettings
from marl.algorithms.off_policy import settings as off_policy
from marl.algorithms.on_policy.settings import IppoSettings, MappoSettings
from marl.algorithms.settings import AlgorithmSettings
from marl.algorithms.value_based.settings import IqlSettings, QmixSettings, VdnSettings
from marl.core.registry import Registry

DEFAULT = {"name": "masac"}
ALGORITHMS = Registry[AlgorithmSettings](
    "algorithm.name",
    AlgorithmSettings,
    {
        "maddpg": (off_policy.MaddpgSettings, "marl.algorithms.off_policy.maddpg:Maddpg"),
        "matd3": (off_policy.Matd3Settings, "marl.algorithms.off_policy.matd3:Matd3"),
        "masac": (off_policy.MasacSettings, "marl.algorithms.off_policy.masac:Masac"),
        "mahrsac": (off_policy.MahrsacSettings, "marl.algorithms.off_policy.mahrsac:Mahrsac"),
        "mappo": (MappoSettings, "marl.algorithms.on_policy.mappo:Mappo"),
        "ippo": (IppoSettings, "marl.algorithms.on_policy.mappo:Mappo"),
        "a3c": (A3cSettings, "marl.algorithms.a3c.algorithm:A3c"),
        "teamreg": (off_policy.TeamregSettings, "marl.algorithms.off_policy.teamreg:Teamreg"),
        "coachreg": (off_policy.CoachregSettings, "marl.algorithms.off_policy.coachreg:Coachreg"),
        "iql": (IqlSettings, "marl.algorithms.value_based.iql:Iql"),
        "vdn": (VdnSettings, "marl.algorithms.value_based.vdn:Vdn"),
        "qmix": (QmixSettings, "marl.algorithms.value_based.qmix:Qmix"),
    },
)
