"""The manual's estimator, added as it says."""

import importlib
import sys

import numpy as np
from manual_text import blocks

from marl.estimators import registry
from marl.estimators.estimator import PING
from marl.estimators.settings import FilterSettings


def test_it_takes_the_place_of_the_shortest_range(tmp_path, monkeypatch):
    (tmp_path / "nearest.py").write_text(blocks("extending.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "marl.estimators.nearest", importlib.import_module("nearest"))
    abilities = registry.Abilities("marl.estimators.nearest:Nearest")
    monkeypatch.setitem(registry.ESTIMATORS, "nearest", abilities)
    estimator = registry.make_estimator("nearest", FilterSettings(), 1, 1)
    for x, slant in [(0, 300), (30, 200), (60, np.nan), (90, 250)]:
        pings = np.zeros((1, 1, 1), PING)
        pings["x"], pings["slant"] = x, slant
        estimator.update(np.ones(1, bool), pings, 30.0)
    assert estimator.estimates[["x", "ranges"]][0, 0].item() == (30, 3)
