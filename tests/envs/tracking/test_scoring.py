import numpy as np
import pytest
from scipy.stats import chi2
from tracking_worlds import episodes, make, place, step

from marl.core.plane import points

# Nothing moves and no range arrives, so the first vehicle stands in for every estimate.
STILL = {
    "estimator": "least_squares",
    "motion": "static",
    "vehicle_speed": 1e-12,
    "max_current": 0,
    "range_loss": 1,
}


def staged(vehicles, targets, **settings):
    env = make(agents=len(vehicles), targets=len(targets), **STILL | settings)
    place(env.truth.vehicles, *vehicles)
    place(env.truth.targets, *targets)
    env.scorer.restart(np.ones(1, bool), env.truth.vehicles)
    return env


def test_the_team_shares_one_sum_of_terms():
    env = staged([(0, 0), (1000, 0), (0, 2000)], [(1100, 0), (0, 500)])
    step(env)
    accuracy = 0.01 * (0.004 - 1.1) + 0.01 * (0.004 - 0.5)
    closeness = 1 + 0.01 * (0.7 - 0.5)
    np.testing.assert_allclose(env.view.reward, accuracy + closeness - 0.1, rtol=1e-6)
    assert not env.done.any()


def test_both_of_two_colliding_vehicles_are_charged_and_the_episode_is_left_out():
    env = staged([(0, 0), (0, 79)], [(200, 0)])
    step(env)
    np.testing.assert_allclose(env.view.reward, 0.01 * (0.004 - 0.2) + 1 - 20, rtol=1e-6)
    assert env.view.terminated.all()
    kinds = [env.metrics[f"collision{kind}"].item() for kind in ("", "_vehicle", "_target")]
    assert kinds == [1, 1, 0]
    assert np.isnan([env.metrics["lost"], env.metrics["error_m"]]).all()
    assert env.metrics["success"] == 0


def test_coincident_things_give_finite_observations():
    env = staged([(5, 5), (5, 5)], [(5, 5)], estimator="kalman_bank", range_loss=0)
    step(env)
    assert np.isfinite(env.view.observation).all()
    assert env.metrics["collision_target"] == 1


@pytest.mark.parametrize(("x", "strayed"), [(-1799, False), (-1801, True)])
def test_straying_is_measured_from_where_a_target_was_last_in_range(x, strayed):
    env = staged([(-1500, 0)], [(800, 0)])
    for position in (0, x):
        place(env.truth.vehicles, (position, 0))
        step(env)
    assert env.view.terminated.item() == env.metrics["out_of_world"].item() == strayed
    assert env.view.reward.item() == pytest.approx(-100 if strayed else -0.1, abs=0.05)
    assert not strayed or env.metrics["lost"] == 1


def test_the_time_limit_is_not_terminal_and_short_episodes_are_scored_whole():
    env = staged([(0, 0)], [(30, 0), (0, 90)], episode_steps=3)
    results = episodes(env, "constant")
    assert not env.view.terminated.any()
    values = [results[name].item() for name in ("length", "error_m", "lost", "rms_error_m")]
    assert values == pytest.approx([3, 60, 0.5, 30])


@pytest.mark.parametrize(("second_target", "success"), [((0, 49), 1), ((0, 51), 0)])
def test_success_needs_every_target_to_be_held(second_target, success):
    env = staged([(0, 0)], [(30, 0), second_target], episode_steps=3)
    assert episodes(env, "constant")["success"] == success


@pytest.mark.parametrize(("path", "left"), [((0, 50), 0), ((0, 200, 0), 1), ((200, 200, 0), 0)])
def test_leaving_the_fence_counts_once_a_vehicle_has_been_inside(path, left):
    square = [(-100, -100), (100, -100), (100, 100), (-100, 100)]
    env = staged([(0, 0)], [(0, 500)], fence=square)
    env.scorer.fence.inside[:] = False
    for x in path:
        place(env.truth.vehicles, (x, 0))
        step(env)
    assert env.metrics["left_fence"] == left


def test_error_metrics_equal_a_plain_sum_over_the_last_steps():
    env = make(20, targets=2, target_clearance=0)
    misses, inside, bounds = [], [], []
    for _ in range(200):
        step(env, "orbit")
        scene = env.scene()
        miss = scene["estimate"] - points(env.truth.targets)
        precision = np.linalg.inv(scene["estimate_covariance"])
        inside.append(np.einsum("wti,wtij,wtj->wt", miss, precision, miss) < chi2.ppf(0.95, 2))
        misses.append(np.linalg.norm(miss, axis=-1))
        bounds.append(env.bound.variances.copy())
    misses, inside, bounds = (np.array(values[100:]) for values in (misses, inside, bounds))
    for world in np.flatnonzero(~env.view.terminated[:, 0]):
        held = misses[:, world].mean(axis=0) <= 50
        expected = {"error_m": misses[:, world].mean(), "lost": 1 - held.mean()}
        if held.any():
            expected["rms_error_m"] = np.sqrt(np.mean(misses[:, world, held] ** 2))
            expected["bound_m"] = np.sqrt(bounds[:, world, held].mean())
            expected["coverage"] = inside[:, world, held].mean()
        assert {name: env.metrics[name][world] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("purpose", "lean"), [("train", 0.5), ("evaluate", 0)])
def test_own_credit_moves_reward_between_vehicles_in_training_alone(purpose, lean):
    places = [(0, 0), (5000, 0)], [(0, 100), (0, 500)]
    env = staged(*places, purpose=purpose, shaping={"own_credit": 0.5})
    step(env)
    assert env.minds.assigned.tolist() == [[0, 1]]
    own = np.array([0.01 * (0.004 - 0.1) + 1, 0.01 * (0.004 - 0.5) + 0.01 * (0.7 - 0.5) - 0.1])
    expected = (1 - lean) * own.sum() + lean * 2 * own
    np.testing.assert_allclose(env.view.reward[0], expected, rtol=1e-6)


@pytest.mark.parametrize(("rudder", "needless"), [(-1, 0), (0, 0.4), (0.5, 0.3), (3, 0.2)])
def test_hints_are_paid_in_training_alone(rudder, needless):
    shaping = {"risk_cost": 5, "precision_bonus": 2}
    rewards = {}
    for purpose in ("train", "evaluate"):
        env = staged([(0, 0)], [(30, 0)], purpose=purpose, shaping=shaping)
        env.minds.risks[:] = 0.1**2, 0.5**2, 0.3**2
        step(env, rudder)
        rewards[purpose] = env.view.reward.item()
    plain, hints = 0.01 * (0.004 - 0.03) + 1, 2 * np.log(51 / 31) - 5 * needless
    assert rewards == pytest.approx({"evaluate": plain, "train": plain + hints}, abs=1e-6)


@pytest.mark.parametrize(("advisor", "cost"), [("assign-orbit", 2), ("none", 0)])
def test_leaving_the_advice_costs_its_square(advisor, cost):
    settings = {"observation": "extended", "advisor": advisor, "estimator": "mixture_kalman"}
    plain, advised = (make(4, 0, "train", shaping={"advice_cost": x}, **settings) for x in (0, 2))
    for _ in range(20):
        advice = plain.scripted_actions("assign-orbit", "vehicles")[..., 0]
        step(plain, 0.25), step(advised, 0.25)
        charged = plain.view.reward - advised.view.reward
        np.testing.assert_allclose(charged, cost * (advice - 0.25) ** 2, atol=1e-5)
