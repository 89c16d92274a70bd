"""MAHRSAC (Masmitja et al., 2023): MASAC whose networks carry a hidden state through the episode.

It trains on sequences from a stored state with burn-in, as R2D2 does (Kapturowski et al., 2019).
"""

from marl.algorithms.off_policy.masac import Masac
from marl.algorithms.settings import MahrsacSettings
from marl.replay.sequences import SequenceShape


class Mahrsac(Masac):
    Settings = MahrsacSettings
    settings: MahrsacSettings

    def sequence(self) -> SequenceShape:
        return SequenceShape(self.settings.sequence, self.settings.burn_in)
