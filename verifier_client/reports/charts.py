"""Charts in one house style, for a page or a file.

with chart() as figure:
    figure.subplots().plot(x, y)
svg = inline_svg(figure, "Acceptance against noise")
"""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape
from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from shared.errors import InputError
from shared.outputs import open_output
from shared.text import printable

# The colours of templates/page.css. The series stay distinct for colour-blind readers.
INK, MUTED, RULE = "#1b2430", "#5b6675", "#dde2e8"
BLUE, ORANGE, GREEN, RED, PURPLE = "#2563a8", "#e08a1e", "#19794e", "#b3352b", "#8a5fb0"

_STYLE: dict[Any, Any] = {
    **{key: value for key, value in rcParamsDefault.items() if key != "backend"},
    "font.size": 10,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, MUTED]),
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "qverify",
}


@contextmanager
def chart(*, width: float = 5.2, height: float = 3.0) -> Iterator[Figure]:
    """Yield a figure to draw on. Sizes are in inches; the default is legible on a phone."""
    with rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def literal(text: str) -> str:
    """Keep untrusted text in a label from being read as mathematics."""
    return printable(text, 60).replace("$", r"\$")


def inline_svg(figure: Figure, description: str) -> Markup:
    """Return the figure as an element for a page; screen readers get the description."""
    buffer = io.StringIO()
    with rc_context(_STYLE):
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    opening, _, body = buffer.getvalue().partition("<svg")[2].partition(">")
    view = re.findall(r'viewBox="[^"]*"', opening)[0]
    # Charts on one page share its ids, so each gets a prefix of its own.
    prefix = "c" + hashlib.sha256(body.encode()).hexdigest()[:6]
    body = re.sub(
        r"<[^>]*>",
        lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}-", tag[0]),
        body,
    )
    return Markup(f'<svg role="img" aria-label="{escape(description)}" {view}>{body}')


def save_chart(figure: Figure, path: str | Path) -> None:
    """Write the figure in the format that the path's suffix names, such as .svg, .png or .pdf."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path}: a chart's name must end in .svg, .png or .pdf")
    with rc_context(_STYLE), open_output(path) as file:
        figure.savefig(file, format=kind)
