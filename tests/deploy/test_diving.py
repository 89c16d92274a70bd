from pilots import script_file
from plain_sea import Pilots, score, under


def test_a_pilot_that_is_told_only_of_its_boat_follows_a_fast_diver(tmp_path):
    boat = ["env.vehicle_speed=3", "env.max_turn=0.9"]
    crew = Pilots(20, script_file(tmp_path, "sea", "assign-orbit", boat))
    result = score(under("yo-yo from a fast boat", noise=2), crew, range(20))
    assert result.lost <= 0.1
    assert result.covered >= 0.85
