"""HTML pages, from the files in templates/. Every value is escaped, so users' text stays text."""

from typing import Any

import jinja2

from marl.reporting import tables
from marl.reporting.aggregate import omissions
from marl.reporting.crossplay import method_sides
from marl.reporting.words import span


def render_page(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("marl.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.globals.update(tables=tables, method_sides=method_sides, omissions=omissions, span=span)
    return pages.get_template(template).render(values) + "\n"
