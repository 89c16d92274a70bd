import csv
import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from PIL import Image
from reports import scored, study_of

from marl.reporting.aggregate import aggregate
from marl.reporting.figures import plot_overview, plot_task
from marl.reporting.latex import as_latex, escape
from marl.reporting.marl_eval import as_marl_eval
from marl.reporting.report import write_report
from marl.reporting.study import Study, Variant
from marl.reporting.tables import Cell, Table, as_text, overview_table

NAMES = ["<script>alert(1)</script>", r"$\cost$ & \"co\"", "_first", "海\x01"]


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


def test_a_curve_covers_the_steps_that_every_seed_has_reached():
    rows = [[(10, 1, 0), (30, 3, 4)], [(10, 3, 1), (20, 4, 5), (40, 8, 9)]]
    runs = [scored(1, 0, own) for own in rows]
    steps, seconds, values = Variant("", "", "", {}, [], runs).curve("return")
    assert steps.tolist() == [10, 20, 30]
    assert seconds.tolist() == [2, 3, 4.5]
    assert values.tolist() == [[0, 2, 4], [1, 5, 7]]


def test_a_table_in_the_terminal_has_straight_columns():
    rows = [("Spread", [Cell("-7.0", "[-7.1, -6.9]"), Cell()]), ("Tag", [Cell("6"), Cell("5")])]
    assert as_text(Table("", "Task", ["MASAC", "MATD3"], rows)).splitlines() == [
        "Task    MASAC              MATD3",
        "Spread  -7.0 [-7.1, -6.9]  –",
        "Tag     6                  5",
    ]


def test_a_band_is_a_confidence_interval_and_not_the_extremes():
    study = study_of({"a": [[score] for score in [-1000, *range(18), 1000]]})
    [band] = plot_overview(study)[0].figure.axes[0].collections
    heights = band.get_paths()[0].vertices[:, 1]
    assert heights.min() == 0
    assert 8.5 < heights.max() < 14


@pytest.mark.parametrize(("minimize", "first"), [(False, 3), (True, 1)])
def test_of_many_methods_the_best_are_drawn(minimize, first):
    study = study_of({f"v{n}": [[n]] for n in range(1, 11)}, minimize=minimize)
    [curves] = plot_task(study, "task 0")
    drawn = [text.get_text() for text in curves.figure.legends[0].get_texts()]
    assert drawn == [f"v{n}" for n in range(first, first + 8)]
    assert "Only the best 8" in curves.caption


def test_a_method_has_one_colour_in_every_panel():
    first, second = plot_overview(study_of({"a": [[1, None]], "b": [[2, 3]]}))[0].figure.axes
    assert first.lines[0].get_color() != first.lines[1].get_color() == second.lines[0].get_color()


def test_names_stay_text_in_the_page_and_its_figures(tmp_path):
    study = study_of(dict.fromkeys(NAMES, ((1,), (2,))), ["<env>"], tracking=True)
    page = Page(*write_report(tmp_path / "report.html", "</title><s>", study, None))
    assert not page.tags & {"script", "i", "b", "u", "s", "env", "key"}
    texts = {*NAMES, "</title><s>", "<key>", "<b>run: <u>why", "1.50", "[1.00, 2.00]"}
    assert texts <= set(page.texts)
    assert all(link.startswith("data:") for link in page.links)
    assert len(page.links[1:]) == 4
    for figure in (b64decode(link.partition(",")[2]) for link in page.links[1:]):
        words = {text.strip() for text in ElementTree.fromstring(figure).itertext()}
        assert {*NAMES[:3], "海", "<env>"} <= words


@pytest.mark.slow
def test_figures_and_tables_are_saved_beside_the_page_and_replace_nothing(tmp_path):
    study = study_of({"=1+1": [[-1, 2], [-3, 4]], "b": [[5, 6], [7, 8]]}, ["x/y", "x y"])
    (taken := tmp_path / "a-curves.pdf").write_text("mine")
    paths = write_report(tmp_path / "a.html", "", study, aggregate(study), "pdf", tables=True)
    figures = ["curves-2", "aggregate", "profile", "improvement", "x_y-curves", "x_y-curves-2"]
    assert [x.name for x in paths if x.read_bytes()[:4] == b"%PDF"] == [
        f"a-{x}.pdf" for x in figures
    ]
    assert len([path for path in paths if path.suffix == ".tex"]) == 3
    assert taken.read_text() == "mine"
    scores, runs = (list(csv.reader(x.read_text("utf-8").splitlines())) for x in paths[-2:])
    assert scores[1][:7] == ["x/y", "'=1+1", "return", "2", "-2.0", "-3.0", "-1.0"]
    assert [row[-1] for row in runs] == ["return", "-1", "-3", "2", "4", "5", "7", "6", "8"]


def test_figures_can_be_pictures(tmp_path):
    _, *pictures = write_report(tmp_path / "a.html", "", study_of({"a": [[1]]}), None, "png")
    assert [Image.open(path).format for path in pictures] == ["PNG"] * 2


@pytest.mark.parametrize(("minimize", "bold"), [(False, ["8.0", "11.0"]), (True, ["$-$2.0"])])
def test_the_best_and_those_that_overlap_it_are_bold(minimize, bold):
    study = study_of({"a": [[-1], [-3]], "b": [[5], [11]], "c": [[10], [12]]}, minimize=minimize)
    assert re.findall(r"boldmath (.*?)}", as_latex(overview_table(study, None), "x")) == bold


def test_names_stay_text_in_latex():
    assert escape(r"[a_b] 5% & $#{\x}~^ --- <") == (
        r"{[}a\_b{]} 5\% \& \$\#\{\textbackslash{}x\}\textasciitilde{}\textasciicircum{}"
        r" -{}-{}- \textless{}"
    )
    study = study_of(
        {r"\input{a}": [[1, 2]], r"a long name, which is wrapped \input": [[1, 2]]},
        [r"\input", "b"],
    )
    assert r"\input" not in as_latex(overview_table(study, aggregate(study)), "x")


def test_for_marl_eval_every_run_has_as_many_evaluations_and_no_name_a_comma():
    rows = [[(0, 0, 0), (40, 1, 4)], [(0, 0, 1), (20, 1, 2), (40, 2, 3)]]
    runs = [scored(seed, 10 * seed, own) for seed, own in enumerate(rows, 7)]
    study = Study([Variant("", "t", "a, b", {}, [], runs)], "best", {})
    assert as_marl_eval(study)["marl"]["t"]["a; b"]["run_2"] == {
        "step_1": {"step_count": 0, "return": [1]},
        "step_2": {"step_count": 40, "return": [3]},
        "absolute_metrics": {"return": [80]},
    }
