from marl.cli.options import Config, Overrides


def command(config: Config, overrides: Overrides = None) -> None:
    """Check a config, and print it as YAML with every setting filled in."""
    from marl.config.load import load_experiment, to_yaml

    print(to_yaml(load_experiment(config, overrides or ())), end="")
