import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Sample, Trust, whole_number
from marl.core.errors import UserError, notice


class FigureKind(StrEnum):
    PNG = "png"
    PDF = "pdf"


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="RUN_OR_SWEEP...", help="Runs, or folders that hold runs."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A new file.  [default: report.html]")
    ] = None,
    figures: Annotated[
        FigureKind | None,
        typer.Option(metavar="png|pdf", case_sensitive=False, help="Also save each figure."),
    ] = None,
    tables: Annotated[
        bool, typer.Option("--tables", help="Also save the scores as LaTeX and CSV.")
    ] = False,
    marl_eval: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Also save the runs for marl-eval.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What ranks methods.  [default: the learners' own score]"
        ),
    ] = None,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Less of --metric is better.")
    ] = False,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="env.KEY", help="Count this as part of the method, not the task. Repeatable."
        ),
    ] = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=whole_number(),
            help="How many each run plays.  [default: eval.episodes]",
        ),
    ] = None,
    sample: Sample = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object. A page then needs --out.")
    ] = False,
    trust: Trust = False,
) -> None:
    """Score runs on fresh episodes, and compare them across seeds and tasks in one page."""
    from marl.core.files import new_file, unused, write_text

    page = new_file(out, "--out", ".html") if out else unused(Path("report.html"))
    marl_eval = marl_eval and new_file(marl_eval, "--marl-eval", ".json")
    if minimize and not metric:
        raise UserError("--minimize needs --metric, as in --metric error_m/median --minimize.")
    from marl.reporting.aggregate import aggregate, omissions
    from marl.reporting.crossplay import method_sides
    from marl.reporting.tables import as_text, overview_table
    from marl.studies.scoring import score_study

    has_page = bool(out or figures or tables or not as_json)
    study = score_study(
        sources,
        (checkpoint or "best").lower(),
        episodes,
        trust,
        metric=metric,
        minimize=minimize,
        compare=compare or (),
        sample=sample,
        curves=has_page or bool(marl_eval),
    )
    for path, reason in study.left_out.items():
        notice(f"Left out {path}: {reason}")
    overall, say = aggregate(study), notice if as_json else print
    for note in omissions(study):
        notice(note)
    if as_json:
        contests = {task: own for task, x in study.tasks.items() if (own := method_sides(x))}
        played = {task: {x.group: x.returns for x in own} for task, own in contests.items()}
        rest = {"crossplay": played, "aggregate": overall and overall.summary()}
        print(json.dumps(study.summary() | rest))
    else:  # standard output is for the files' names
        notice(f"Ranked by {study.metric}:\n{as_text(overview_table(study, overall))}")
    if has_page:
        from marl.reporting.report import write_report

        title = str(sources[0]) + (f" and {len(sources) - 1} more" if sources[1:] else "")
        for written in write_report(page, title, study, overall, figures, tables):
            say(str(written))
    if marl_eval:
        from marl.reporting.marl_eval import as_marl_eval

        write_text(marl_eval, json.dumps(as_marl_eval(study)) + "\n")
        say(str(marl_eval))
