import pytest

from marl.core.records import as_record
from marl.envs.tracking.settings import TrackingSettings


def test_two_settings_cannot_share_a_name():
    settings = TrackingSettings(name="tracking", range_noise=5)
    with pytest.raises(ValueError, match="Two settings are named"):
        as_record(settings, settings.filter)
    with pytest.raises(ValueError, match="range_noise"):
        as_record(settings, range_noise=1.0)
    assert as_record(settings, assumed_noise=1.0)[["range_noise", "assumed_noise"]].item() == (5, 1)
