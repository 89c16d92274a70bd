"""Writing a report's files."""

import re
from pathlib import Path

from marl.core.files import replacing, unused, write_text
from marl.reporting.figures import encode, plot_variants
from marl.reporting.page import render_page
from marl.reporting.study import Study


def write_report(path: Path, title: str, study: Study, figure_kind: str | None) -> list[Path]:
    """Write the page and, beside it, each figure as a png or pdf. Return their paths."""
    plots = {name: plot_variants(variants) for name, variants in study.by_environment().items()}
    write_text(path, render_page(title, study, plots))
    paths = [path]
    for environment in plots if figure_kind else ():
        plain = re.sub(r"\W", "_", environment)
        for plot in plots[environment]:
            paths.append(unused(path.with_name(f"{path.stem}-{plain}-{plot.name}.{figure_kind}")))
            with replacing(paths[-1]) as partial:
                partial.write_bytes(encode(plot.figure, str(figure_kind)))
    return paths
