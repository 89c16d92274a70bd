import itertools
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from marl.reporting.figures import curve, plot_variants
from marl.reporting.report import write_report
from marl.reporting.study import ScoredRun, Study, Variant, across_seeds

NAMES = ["<script>alert(1)</script>", r"$\cost$ & \"co\"", "_first", "海\x01"]


def scored(seed, rows):
    path = np.linspace([0, 0], [100, 50 * seed], 4)[:, None]
    scenes = {"vehicle_position": path, "target_position": -path, "estimate": 1 - path}
    scenes["estimate_covariance"] = np.ones((4, 1, 2, 2))
    errors = np.array([[0, 30, 60, 90], [500, 50, 5, seed]])
    columns = ("step", "time/seconds", "eval/return")
    rows = [dict(zip(columns, row, strict=True)) for row in rows]
    return ScoredRun(Path(f"<i>{seed}"), seed, 20, 8, {"return": seed}, rows, scenes, errors)


def variant(name, seeds=(1, 2)):
    runs = [scored(seed, [(10, 1, 0), (20, 2, seed)]) for seed in seeds]
    return Variant(name, "<env>", {"<key>": name}, ["return", "lost"], runs)


@pytest.fixture
def study():
    return Study([variant(name) for name in NAMES], "best", {"<b>run": "<u>why"})


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert across_seeds([1000, 1, 2, 3, 4, 9, -1000, 0])["iqm"] == (1 + 2 + 3 + 4) / 4
    assert across_seeds([7]) == {"iqm": 7, "ci95": [None, None], "count": 1}
    assert across_seeds([0, 0, 0]) == {"iqm": 0, "ci95": [0, 0], "count": 3}


def test_the_interval_is_that_of_every_possible_resample():
    values = [1, 2, 4, 7, 11, 16]
    means = [sum(sorted(x)[1:-1]) / 4 for x in itertools.product(values, repeat=6)]
    assert across_seeds(values)["ci95"] == pytest.approx(np.percentile(means, [2.5, 97.5]), abs=0.3)


def test_a_curve_covers_the_steps_that_every_seed_has_reached():
    runs = [scored(1, [(10, 1, 0), (30, 3, 4)]), scored(2, [(10, 3, 1), (20, 4, 5), (40, 8, 9)])]
    steps, seconds, values = curve(Variant("", "", {}, [], runs), "eval/return")
    assert steps.tolist() == [10, 20, 30]
    assert seconds.tolist() == [2, 3, 4.5]
    assert values.tolist() == [[0, 2, 4], [1, 5, 7]]


def test_of_many_variants_the_best_are_drawn():
    curves = plot_variants([variant(f"v{n}", [n]) for n in range(1, 11)])[0]
    drawn = [text.get_text() for text in curves.figure.legends[0].get_texts()]
    assert drawn == [f"v{n}" for n in range(10, 2, -1)]
    assert "Of 10 variants, these 8" in curves.caption


def test_names_stay_text_in_the_page_and_its_figures(study, tmp_path):
    page = Page(*write_report(tmp_path / "report.html", "</title><s>", study, None))
    assert not page.tags & {"script", "i", "b", "u", "s", "env", "key"}
    assert {*NAMES, "</title><s>", "<key>", "<b>run: <u>why", "1.5", "1 to 2"} <= set(page.texts)
    assert all(link.startswith("data:") for link in page.links)
    curves, error, tracks = (b64decode(link.partition(",")[2]) for link in page.links[1:])
    for figure in (curves, error, tracks):
        words = {text.strip() for text in ElementTree.fromstring(figure).itertext()}
        assert {*NAMES[:3], "海"} <= words


def test_figures_are_saved_beside_the_page_and_replace_nothing(tmp_path):
    study = Study([variant("a")], "best", {})
    (taken := tmp_path / "a-_env_-curves.png").write_text("mine")
    _, *pictures = write_report(tmp_path / "a.html", "", study, "png")
    _, *documents = write_report(tmp_path / "b.html", "", study, "pdf")
    assert [Image.open(path).format for path in pictures] == ["PNG"] * 3
    assert [path.read_bytes()[:4] for path in documents] == [b"%PDF"] * 3
    assert taken.read_text() == "mine"
