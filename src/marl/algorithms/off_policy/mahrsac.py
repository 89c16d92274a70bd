"""MAHRSAC (Masmitja et al., 2023): MASAC whose networks carry a hidden state through the episode.

Its losses are those of masac.py, and `core` in its settings makes the networks recurrent.
It trains on sequences from a stored state with burn-in, as R2D2 does (Kapturowski et al., 2019).
"""

from marl.algorithms.off_policy.masac import Masac
from marl.algorithms.off_policy.settings import MahrsacSettings


class Mahrsac(Masac):
    Settings = MahrsacSettings
    settings: MahrsacSettings
    replayed = True
