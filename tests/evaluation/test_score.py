import csv

import numpy as np
import pytest
from scipy import stats

import marl
from marl.core.errors import UserError
from marl.evaluation import score
from marl.evaluation.players import open_players
from marl.evaluation.score import play_with
from marl.evaluation.summary import summarize
from marl.runs.metrics import read_metrics

RAGGED = ["env={task: match, ragged: true, rivals: 1}"]


@pytest.fixture
def run(toy, tmp_path):
    return marl.train(toy, [*RAGGED, "algorithm.name=mahrsac"], out=tmp_path / "run").path


@pytest.fixture
def record(tmp_path):
    def record(source, *overrides, **choices):
        path = tmp_path / "episodes.npz"
        path.unlink(missing_ok=True)
        marl.evaluate(source, overrides, record=path, trust=True, **choices)
        return dict(np.load(path))

    return record


def test_the_summary_equals_scipy_and_skips_episodes_without_a_value():
    values = np.array([1.0, 2.0, 7.0, np.nan])
    summary = summarize({"a": values, "b": values[3:]})
    assert (summary["a"]["mean"], summary["a"]["median"]) == (10 / 3, 2)
    assert summary["a"]["p5"] == pytest.approx(1 + 0.1 * 1)
    assert summary["a"]["p95"] == pytest.approx(2 + 0.9 * 5)
    interval = stats.ttest_1samp(values[:3], 0).confidence_interval()
    assert summary["a"]["ci95"] == pytest.approx(list(interval))
    assert summary["b"] == {
        "mean": None,
        "median": None,
        "p5": None,
        "p95": None,
        "ci95": [None, None],
        "count": 0,
    }


@pytest.mark.parametrize("hits", [0, 1, 25, 50])
def test_a_share_of_episodes_gets_wilsons_interval(hits):
    interval = summarize({"collision": 1.0 * (np.arange(50) < hits)})["collision"]["ci95"]
    assert interval == pytest.approx(list(stats.binomtest(hits, 50).proportion_ci(0.95, "wilson")))


def test_a_share_of_targets_stays_within_0_and_1_and_a_return_need_not():
    summary = summarize(dict.fromkeys(["lost", "return"], np.array([0, 0.5, 1])))
    assert summary["lost"]["ci95"] == [0, 1]
    assert summary["return"]["ci95"][0] < 0


def test_a_run_with_few_worlds_is_scored_in_many(monkeypatch):
    built, make = [], score.make_environment
    monkeypatch.setattr(score, "make_environment", lambda *x: built.append(x[1]) or make(*x))
    marl.evaluate("spread", ["env.worlds=2"], policies=["random"], episodes=500)
    assert built == [128]


def test_sampling_is_seeded_follows_the_policy_and_can_choose_best(toy, tmp_path, record):
    overrides = ["env={task: match, discrete: true}", "algorithm.name=mappo", "train.steps=8"]
    run = marl.train(toy, [*overrides, "eval.sample=true"], out=tmp_path / "sampled").path
    drawn, again = (record(run, episodes=400)["action/team"] for _ in range(2))
    np.testing.assert_equal(drawn, again)
    # An untrained policy is nearly even between the two valid actions.
    assert 0.3 < (drawn[:, 1:] != drawn[:, :-1]).mean() < 0.55
    likeliest = record(run, episodes=400, sample=False)
    assert len(np.unique(likeliest["action/team"], axis=0)) <= 2  # one for each cue
    selected = play_with(open_players(run, trust=True), 8, 1, stream="select").metrics["return"]
    assert read_metrics(run)[-1]["eval/return"] == selected.mean()


def test_an_episode_starts_the_same_for_every_policy_and_number_of_worlds(run, toy, record):
    many = record(run, episodes=21)
    few = record(run, "env.worlds=2", episodes=5)
    other = record(toy, *RAGGED, episodes=21, policies=["random"])
    np.testing.assert_allclose(few["return"], many["return"][:5], atol=1e-5)
    np.testing.assert_equal(other["observation/team"], many["observation/team"])
    assert not np.array_equal(record(run, episodes=21, seed=1)["cue"], many["cue"])


def test_trajectories_add_up_to_the_metrics_and_a_loaded_policy_repeats_them(run, record):
    played = record(run, episodes=11)
    team, rivals = (played[f"reward/{group}"].sum((1, 2)) for group in ("team", "rivals"))
    np.testing.assert_allclose(played["return/team"], team, atol=1e-5)
    np.testing.assert_allclose(played["return"], (team + rivals) / 2, atol=1e-5)
    np.testing.assert_equal(played["scene/age"].max(1), played["length"])
    actor = marl.load_policy(run, "team")
    for episode, length in enumerate(played["length"].astype(int)):
        actor.reset()
        actions = [
            actor.act(seen[None])[0] for seen in played["observation/team"][episode, :length]
        ]
        np.testing.assert_allclose(actions, played["action/team"][episode, :length], atol=1e-5)
    with pytest.raises(UserError, match="Choose from: team, rivals"):
        marl.load_policy(run)


@pytest.mark.parametrize("first", [1, 8, 11])
def test_recording_the_first_episodes_keeps_those_and_scores_them_all(first, run, record):
    whole = record(run, episodes=21)
    played = play_with(open_players(run, trust=True), 21, 0, record=True, most_recorded=first)
    np.testing.assert_equal(played.metrics["return"], whole["return"])
    longest = int(whole["length"][:first].max())
    np.testing.assert_equal(
        played.trajectories["reward/team"], whole["reward/team"][:first, :longest]
    )


def test_the_step_is_that_of_the_policy_that_played(run, toy):
    step = marl.evaluate(run, trust=True)["step"]
    assert marl.evaluate(toy, RAGGED, policies=[str(run)])["step"] == step > 0
    assert marl.evaluate(run, policies=["random"], trust=True)["step"] == 0


def test_a_csv_record_has_a_row_for_each_episode(run, tmp_path):
    result = marl.evaluate(run, episodes=13, record=tmp_path / "rows.csv", trust=True)
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [row["episode"] for row in rows] == list(map(str, range(13)))
    mean = np.mean([float(row["return"]) for row in rows])
    assert mean == pytest.approx(result["metrics"]["return"]["mean"])


def test_a_policy_can_be_swapped_for_one_group_and_noise_has_its_scale(run, toy, record):
    plain, swapped = record(run), record(run, policies=["rivals=random"])
    np.testing.assert_equal(swapped["action/team"], plain["action/team"])
    assert not np.array_equal(swapped["action/rivals"], plain["action/rivals"])
    np.testing.assert_equal(record(toy, *RAGGED, policies=[str(run)]), plain)
    first = [record(run, episodes=400, noise=x)["action/team"][:, 0] for x in (0, 0.05)]
    assert (first[1] - first[0]).std() == pytest.approx(0.05 * 2, rel=0.15)
