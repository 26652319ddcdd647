"""A card as HTML with no script. It takes the notebook's own colours, light or dark."""

import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from shared.display import SHOWN_ROWS, Card, Table
from shared.text import printable

_LONGEST_CELL, _LONGEST_LINE = 160, 4000  # A line may list 1,024 variables.
_LONGEST_BITS = 72
_NUMBER = re.compile(r"[-+≤≥ ]*[\d.,]+%?( to [-\d.]+)?|[-–]|")


class _Column(NamedTuple):
    name: str
    cells: list[str]
    kind: str
    # Each value over the largest magnitude, if the column is drawn.
    bars: list[float]


def render(card: Card) -> str:
    return _TEMPLATE.render(card=card)


def _cell(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case Integral():
            return printable(f"{value:,}", _LONGEST_CELL)
        case Real():
            return f"{value:.4f}" if 1e-3 <= abs(float(value)) < 1000 else f"{value:.4g}"
        case tuple((float(low), float(high))):
            return f"{_cell(low)} to {_cell(high)}"
        case str() if len(value) > _LONGEST_BITS and not value.strip("01IZ"):
            return f"{value[: _LONGEST_BITS // 2]}…{value[-_LONGEST_BITS // 2 :]}"
    return printable(str(value), _LONGEST_CELL)


def sentence(line: str) -> Markup:
    """Escape a message, and set what it has in backticks as code."""
    shown = escape(printable(line.replace("\n", " "), _LONGEST_LINE))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(shown)))


def _columns(table: Table) -> list[_Column]:
    columns = []
    for name, whole in table.columns.items():
        values = whole[:SHOWN_ROWS]
        cells = [_cell(each) for each in values]
        kind = "qv-number" if all(map(_NUMBER.fullmatch, cells)) else ""
        bars = []
        if name == table.bars:
            largest = max(map(abs, values), default=0) or 1
            bars = [each / largest for each in values]
        if name.split()[0] in ("bits", "observable"):
            kind = "qv-bits"
        columns.append(_Column(name, cells, kind, bars))
    return columns


def _bars(rates: Sequence[float], full: float) -> str:
    """Return an SVG path with a bar for each qubit, one unit apart. A rate of `full` is 1 high."""
    return "".join(f"M{at + 0.1:.1f} 0h.8v{rate / full:.3f}h-.8z" for at, rate in enumerate(rates))


_ENVIRONMENT = Environment(
    loader=PackageLoader("shared.display"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(cell=_cell, sentence=sentence, columns=_columns, bars=_bars)
_TEMPLATE = _ENVIRONMENT.get_template("card.html")
