"""What a resume may change, and what it starts from."""

from marl.config.experiment import Experiment
from marl.config.layers import Layer, dotted
from marl.config.load import to_values, validate
from marl.core.errors import UserError, notice
from marl.runs.checkpoint import DamagedCheckpointError, Tree
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics

# How long, where, and how often things are written down.
ADJUSTABLE = (
    "train.steps",
    "train.minutes",
    "train.resume",
    "device",
    "threads",
    "eval.every",
    "checkpoint.every",
    "checkpoint.keep",
    "checkpoint.gif",
    "log.every",
    "log.progress",
)


def fixed_settings(values: Layer) -> Layer:
    """By dotted key, the settings that decide what a run learns."""
    return {key: x for key, x in dotted(values).items() if key not in (*ADJUSTABLE, "name")}


def check_adjustable(run: Run, experiment: Experiment) -> None:
    # Only once it names the same code is it safe to validate the stored config, for its defaults.
    _compare(run, fixed_settings(run.config_values()), experiment)
    stored = fixed_settings(to_values(validate(run.config_values())))
    _compare(
        run, {key: stored.get(key) for key in fixed_settings(to_values(experiment))}, experiment
    )


def _compare(run: Run, stored: Layer, experiment: Experiment) -> None:
    wanted = dotted(to_values(experiment))
    for key, value in stored.items():
        if value != wanted.get(key):
            raise UserError(
                f"{key}: the run in {run} has {value!r}, not {wanted.get(key)!r}."
                f" A resume can change only {', '.join(ADJUSTABLE)}."
                " To change more, start a new run with --init."
            )


def read_start(source: Run, which: str | int, experiment: Experiment) -> Tree | None:
    """The tree to continue from. A run that was killed before its first save has none."""
    if which == "last" and not source.checkpoints() and not read_metrics(source.path):
        return None
    tree = source.read(source.find(which))
    _compare(source, tree["settings"], experiment)  # config.yaml may have been edited
    if which == "last":
        return tree
    try:
        return tree | source.read(source.find("last"), ["experience"])
    except (DamagedCheckpointError, UserError):
        notice(f"The run in {source} has no sound `last` checkpoint, so replay starts empty.")
        return tree


def read_best(run: Run) -> Tree | None:
    """A damaged `best` is no reason to stop training."""
    try:
        return run.read("best") if run.has("best") else None
    except DamagedCheckpointError:
        notice(f"{run.checkpoint_path('best')} is damaged. Later evaluations will choose another.")
        return None
