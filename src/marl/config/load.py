"""From a file or a preset's name, and overrides, to a validated Experiment."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from marl.algorithms.registry import ALGORITHMS, DEFAULT
from marl.config.experiment import Experiment
from marl.config.layers import Layer, overlay, parse_overrides
from marl.config.legacy import is_legacy, read_legacy
from marl.config.yaml_text import dump_yaml, parse_yaml, read_text
from marl.core.errors import UserError, suggest
from marl.core.paths import typed_path
from marl.core.schema import explained
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.registry import ENVIRONMENTS

MAX_EXTENDS = 10

# The name and own settings of each config, from the one that extends nothing.
Chain: TypeAlias = list[tuple[str, Layer]]


def presets() -> dict[str, Path]:
    """They ship inside the package; a checkout keeps them in configs/."""
    package = Path(__file__).parents[1]
    folder = package / "presets"
    folder = folder if folder.is_dir() else package.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def load_experiment(source: str | Path, overrides: Iterable[str] = ()) -> Experiment:
    return validate(overlay(read_config(source), parse_overrides(overrides)))


def read_config(source: str | Path) -> Layer:
    """A config with all that it extends, not yet validated."""
    return flattened(read_chain(source))


def read_chain(source: str | Path) -> Chain:
    return _read_chain(locate(str(source), Path()), ())


def flattened(chain: Chain) -> Layer:
    """Each config over the one that it extends. A name is not inherited."""
    values: Layer = {}
    for name, layer in chain:
        values = overlay(values | {"name": name}, layer)
    return values


def locate(source: str, folder: Path) -> Path:
    """A file, looked for from `folder`, or else a preset."""
    if (path := folder / typed_path(source)).is_file():
        return path
    if preset := presets().get(source.lower()):
        return preset
    raise UserError(
        f"'{source}' is neither a config file nor a preset. {suggest(source, presets())}"
    )


def _read_chain(path: Path, children: tuple[Path, ...]) -> Chain:
    if path.resolve() in children:
        raise UserError(f"{path} extends itself.")
    if len(children) > MAX_EXTENDS:
        raise UserError(f"{children[0]}: `extends` goes more than {MAX_EXTENDS} deep.")
    text = read_text(path)
    if is_legacy(text):
        base = read_config(presets()["tracking-static"])
        del base["name"]
        return [(path.stem, read_legacy(text, str(path), base))]
    layer = parse_yaml(text, str(path))
    if not isinstance(layer, dict):
        raise UserError(f"{path} should hold settings, such as `extends: tracking`.")
    # A section whose lines are all commented out reads as null, and changes nothing.
    layer = {k: v for k, v in layer.items() if v is not None or k not in Experiment.model_fields}
    if (parent := layer.pop("extends", None)) is None:
        return [(path.stem, layer)]
    parents = _read_chain(locate(str(parent), path.parent), (*children, path.resolve()))
    return [*parents, (path.stem, layer)]


def validate(values: Layer) -> Experiment:
    if "sweep" in values:
        raise UserError("sweep: this file describes many runs. Start them with `marl sweep`.")
    for key in values.keys() - Experiment.model_fields.keys():
        if "." in str(key):
            raise UserError(
                f"{key}: dots are for overrides. In a file, put a key under its section."
            )
        if str(key).lower() == "extends":
            raise UserError(f"{key}: this belongs in a config file, as `extends`, in lower case.")
        if section := _section_with(key):
            raise UserError(f"{key}: unknown key. Did you mean '{section}.{key}'?")
    algorithm = values.get("algorithm", {})
    if isinstance(algorithm, dict):
        values = {**values, "algorithm": DEFAULT | algorithm}
    with explained():
        experiment = Experiment.model_validate({"env": {}, **values})
    for group in experiment.groups:
        with explained(f"groups.{group}.algorithm."):
            experiment.algorithm_of(group)
    need_one_choice = any(x.needs_one_choice for x in experiment.algorithms())
    if need_one_choice and isinstance(experiment.env, ForeignSettings):
        experiment.env.combine_choices()
    return experiment


def _section_with(key: str) -> str | None:
    sections = [(name, field.annotation) for name, field in Experiment.model_fields.items()]
    for section, registry in (("algorithm", ALGORITHMS), ("env", ENVIRONMENTS)):
        sections += [(section, model) for model, _ in registry.entries.values()]
    return next(
        (name for name, model in sections if key in getattr(model, "model_fields", ())), None
    )


def to_values(experiment: Experiment) -> Layer:
    return experiment.model_dump(mode="json")


def to_yaml(experiment: Experiment) -> str:
    return dump_yaml(to_values(experiment))
