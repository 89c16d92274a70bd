"""What a resume may change."""

from marl.config.experiment import Experiment
from marl.config.layers import Layer, dotted, merge, nested
from marl.config.load import to_values, validate
from marl.core.errors import UserError
from marl.core.schema import AUTO
from marl.runs.folder import Run
from marl.runs.migrations import migrate_config

# How long, where, and how often things are written down.
ADJUSTABLE = (
    "train.steps",
    "train.minutes",
    "train.resume",
    "callbacks",
    "device",
    "threads",
    "algorithm.eager",
    "algorithm.cuda_graph",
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


def check_adjustable(run: Run, experiment: Experiment) -> Experiment:
    """The experiment to continue a run with. Its keys keep the meaning that they had at first."""
    if not run.config_path.exists():  # the start was killed half-way
        return experiment
    given = experiment.model_dump(mode="json", exclude_unset=True)
    experiment = _as_worked_out(run, validate(migrate_config(given, run.format)))
    # Only once it names the same code is it safe to validate the stored config, for its defaults.
    check_unchanged(run, fixed_settings(run.config_values()), experiment)
    stored = fixed_settings(to_values(validate(run.config_values())))
    wanted = fixed_settings(to_values(experiment))
    check_unchanged(run, {key: stored.get(key) for key in wanted}, experiment)
    return experiment


def _as_worked_out(run: Run, experiment: Experiment) -> Experiment:
    """Nothing is worked out twice, so a longer run keeps the schedules that it began with."""
    values, stored = to_values(experiment), dotted(run.config_values())
    settled = {*run.worked_out, *ADJUSTABLE} - {"threads"}  # which follows the machine
    keys = [key for key in settled if dotted(values).get(key, AUTO) == AUTO]
    numbers = {key: stored[key] for key in keys if isinstance(stored.get(key), int | float)}
    return validate(merge(values, nested(numbers)))


def check_unchanged(run: Run, stored: Layer, experiment: Experiment) -> None:
    wanted = dotted(to_values(experiment))
    for key, value in stored.items():
        if value != wanted.get(key):
            raise UserError(
                f"{key}: the run in {run} has {value!r}, not {wanted.get(key)!r}."
                f" A resume can change only {', '.join(ADJUSTABLE)}. To change more, start a new"
                f" run with --init. `marl resume {run}` goes on with the run's own settings."
            )
