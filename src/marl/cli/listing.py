from collections.abc import Mapping


def command() -> None:
    """List the presets, environments, algorithms and scripted policies."""
    from marl.algorithms.registry import ALGORITHMS
    from marl.config.load import presets
    from marl.envs.registry import ENVIRONMENTS

    # A preset's first line is a comment that describes it.
    texts = {name: path.read_text(encoding="utf-8") for name, path in presets().items()}
    _print_section("Presets", {name: text.lstrip("# ") for name, text in texts.items()})
    for title, registry in (("Environments", ENVIRONMENTS), ("Algorithms", ALGORITHMS)):
        _print_section(title, {x: registry.settings(x).__doc__ or "" for x in registry.entries})
    _print_section("Scripted policies", {"random": "Uniform random actions, in any environment."})
    # Two environments may give one name to different scripts.
    users: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for name in ENVIRONMENTS.entries:
        if scripts := ENVIRONMENTS.settings(name).scripted_policies:
            users.setdefault(tuple(scripts.items()), []).append(name)
    for listed, names in users.items():
        _print_section(f"Scripted policies of {', '.join(names)}", dict(listed))


def _print_section(title: str, descriptions: Mapping[str, str]) -> None:
    print(title)
    for name, description in descriptions.items():
        first_line = description.partition("\n")[0]
        print(f"  {name:24} {first_line}".rstrip())
    print()
