import numpy as np
import pytest
from matplotlib.colors import to_rgb
from tracking_worlds import make, step

from marl.envs.tracking import drawing


def record(env, steps):
    scenes = [env.scene()]
    for _ in range(steps):
        step(env, "orbit")
        scenes.append(env.scene())
    return {name: np.stack([scene[name][0] for scene in scenes]) for name in scenes[0]}


@pytest.mark.parametrize("steps", [0, 40])
def test_a_frame_does_not_depend_on_the_one_before(steps):
    env = make(agents=2, targets=3)
    scenes = record(env, steps)
    first = env.draw(scenes, 0)
    assert (first.dtype, first.shape) == (np.uint8, (560, 520, 3))
    assert (env.draw(scenes, steps) != first).any() == bool(steps)
    np.testing.assert_array_equal(env.draw(scenes, 0), first)


def test_the_vehicle_is_drawn_where_it_is_with_north_up():
    env = make(range_loss=1)
    scenes = record(env, 0)
    scenes["vehicle_position"][:], scenes["target_position"][:] = (500, 500), (-500, -500)
    chart = env.draw(scenes, 0)[:520]  # above the legend
    rows, columns = np.nonzero(
        (chart == np.round(np.multiply(to_rgb(drawing.VEHICLE), 255))).all(2)
    )
    # The chart is 499 pixels across 1,200 m, and its centre is at column 260 and row 280.
    assert (columns.mean(), rows.mean()) == pytest.approx((260 + 208, 280 - 208), abs=3)


def test_a_fleet_shows_each_vehicles_own_estimate_and_the_messages_that_arrive():
    env = make(agents=2, shared_mind=False)
    scenes = record(env, 0)
    scenes["vehicle_position"][:], scenes["target_position"][:] = [(500, 500), (-500, 500)], -500
    scenes["own_estimate"][0, :, 0], scenes["own_covariance"][:] = [(0, 0), (0, -300)], np.eye(2)
    chart = env.draw(scenes, 0)
    for row, colour in zip((280, 405), drawing.FLEET, strict=False):
        assert chart[row, 260] == pytest.approx(np.multiply(to_rgb(colour), 255), abs=2)

    scenes["message_arrived"][0, 0, 1] = True
    rows, columns = np.nonzero((env.draw(scenes, 0) != chart).any(axis=2))
    assert rows.mean() == pytest.approx(280 - 208, abs=2)
    assert columns[rows.argmax()] > 400  # the arrow's head is by the receiver


def test_the_ellipse_and_the_ring_have_their_true_sizes():
    (ellipse,) = drawing.regions(np.zeros((1, 2)), np.array([[[5.0, 4], [4, 5]]]), "red")
    assert (ellipse.width, ellipse.height) == pytest.approx((2 * 2.448, 6 * 2.448), rel=1e-3)
    assert ellipse.angle % 180 == pytest.approx(135)  # of the short axis

    past = {
        "slant_range": np.array([500, np.nan]).reshape(2, 1, 1),
        "target_depth": np.full((2, 1), 300),
        "vehicle_position": np.array([[[1, 2]], [[3, 4]]]),
    }
    (ring,) = drawing.range_rings(past)
    assert (*ring.center, ring.radius) == (1, 2, 400)
