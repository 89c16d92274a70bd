"""A table of scores as plain text."""

from marl.reporting.tables import Table


def as_text(table: Table) -> str:
    lines = [[table.corner, *table.columns]]
    lines += [[name, *(f"{x.value} {x.interval}".strip() for x in row)] for name, row in table.rows]
    return aligned(lines)


def aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
