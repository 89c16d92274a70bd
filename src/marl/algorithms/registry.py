"""The built-in algorithms."""

from marl.algorithms import settings
from marl.registry import Registry

ALGORITHMS = Registry[settings.AlgorithmSettings](
    "algorithm.name",
    settings.AlgorithmSettings,
    {
        "maddpg": (settings.MaddpgSettings, "marl.algorithms.maddpg:Maddpg"),
        "matd3": (settings.Matd3Settings, "marl.algorithms.matd3:Matd3"),
        "masac": (settings.MasacSettings, "marl.algorithms.masac:Masac"),
        "mahrsac": (settings.MahrsacSettings, "marl.algorithms.mahrsac:Mahrsac"),
        "mappo": (settings.MappoSettings, "marl.algorithms.mappo:Mappo"),
        "a3c": (settings.A3cSettings, "marl.algorithms.a3c:A3c"),
        "teamreg": (settings.TeamregSettings, "marl.algorithms.teamreg:Teamreg"),
        "coachreg": (settings.CoachregSettings, "marl.algorithms.coachreg:Coachreg"),
    },
)
