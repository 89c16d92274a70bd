import typer

from marl.cli.options import Config, Overrides


def command(config: Config, overrides: Overrides = None) -> None:
    """Check a config, and print it as YAML with every setting filled in.

    Given a run's folder, print the settings that its checkpoint holds.
    """
    from marl.config.load import load_experiment, presets, to_yaml
    from marl.config.yaml_text import dump_yaml
    from marl.core.paths import typed_path

    if typed_path(config).is_dir() and config.lower() not in presets() and not overrides:
        from marl.runs.folder import Run

        text = dump_yaml(Run.open(config).checkpoint_config())
    else:
        text = to_yaml(load_experiment(config, overrides or ()))
    typer.echo(text.encode(), nl=False)  # as bytes, since a config is UTF-8 in any locale
