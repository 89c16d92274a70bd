"""The built-in algorithms."""

from marl.algorithms import settings
from marl.algorithms.value_based.settings import QmixSettings, ValueBasedSettings, VdnSettings
from marl.core.registry import Registry

ALGORITHMS = Registry[settings.AlgorithmSettings](
    "algorithm.name",
    settings.AlgorithmSettings,
    {
        "maddpg": (settings.MaddpgSettings, "marl.algorithms.off_policy.maddpg:Maddpg"),
        "matd3": (settings.Matd3Settings, "marl.algorithms.off_policy.matd3:Matd3"),
        "masac": (settings.MasacSettings, "marl.algorithms.off_policy.masac:Masac"),
        "mahrsac": (settings.MahrsacSettings, "marl.algorithms.off_policy.mahrsac:Mahrsac"),
        "mappo": (settings.MappoSettings, "marl.algorithms.on_policy.mappo:Mappo"),
        "ippo": (settings.IppoSettings, "marl.algorithms.on_policy.mappo:Mappo"),
        "a3c": (settings.A3cSettings, "marl.algorithms.on_policy.a3c:A3c"),
        "teamreg": (settings.TeamregSettings, "marl.algorithms.off_policy.teamreg:Teamreg"),
        "coachreg": (settings.CoachregSettings, "marl.algorithms.off_policy.coachreg:Coachreg"),
        "iql": (ValueBasedSettings, "marl.algorithms.value_based.iql:Iql"),
        "vdn": (VdnSettings, "marl.algorithms.value_based.vdn:Vdn"),
        "qmix": (QmixSettings, "marl.algorithms.value_based.qmix:Qmix"),
    },
)
