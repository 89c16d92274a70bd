"""A table as LaTeX."""

import re
import textwrap
from collections.abc import Iterable

from marl.reporting.tables import Cell, Table
from marl.reporting.words import printable

ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        # After `\\`, LaTeX would read these as its options.
        **{letter: f"{{{letter}}}" for letter in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "“": "``",
        "”": "''",
    }
)


def as_latex(table: Table, label: str) -> str:
    """A float, ready for `\\input`. Each interval stands below its value, which saves width."""
    # A starred float spans both columns of a page that has two.
    kind, gap = ("table*", 2) if len(table.columns) > 3 else ("table", 4)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{{kind}}}[t]",
        r"\centering",
        rf"\caption{{{escape(table.caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\smallskip\small\setlength{{\tabcolsep}}{{{gap}pt}}",
        rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}",
        r"\toprule",
        _row([table.corner, *(_wrapped(text, 12, "c") for text in table.columns)]),
        r"\midrule",
    ]
    for index, (name, cells) in enumerate(table.rows):
        lines += [r"\addlinespace[2pt]"] if index else []
        lines.append(_row([_wrapped(name, 28, "l"), *map(_value, cells)]))
        for texts in ([cell.interval for cell in cells], [cell.note for cell in cells]):
            if any(texts):
                lines[-1] += "[-2pt]"
                lines.append(_row(["", *(rf"{{\scriptsize {_number(x)}}}" for x in texts)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", rf"\end{{{kind}}}", ""])


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(ESCAPES))


def _wrapped(text: str, letters: int, alignment: str) -> str:
    """A long name on several lines, or the table would run off the page."""
    lines = textwrap.wrap(text, letters, break_long_words=False)
    if len(lines) < 2:
        return escape(text)
    stacked = r"\\".join(map(escape, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _value(cell: Cell) -> str:
    return rf"\textbf{{\boldmath {_number(cell.value)}}}" if cell.bold else _number(cell.value)


def _number(text: str) -> str:
    return text.replace("−", "$-$").replace("–", "--")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
