"""The page that `qverify bench --report` writes."""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from markupsafe import Markup
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from verifier_client.campaigns.bench.results import CAVEAT, Benchmark, figure
from verifier_client.campaigns.bench.scores import Score
from verifier_client.reports.charts import chart, inline_svg, literal
from verifier_client.reports.pages import write_page

_MARKERS = "osD^vP"
_PANELS_PER_ROW = 3


def write_bench_report(path: Path, benchmark: Benchmark) -> None:
    passed = [score for score in benchmark.scores if score.passed]
    write_page(
        path,
        "bench.html",
        benchmark=benchmark,
        backends=benchmark.values("backend"),
        functions=benchmark.values("function"),
        widths=benchmark.values("n"),
        widest=max((score.cell.n for score in passed), default=None),
        caveat=CAVEAT,
        figure=figure,
        clean_chart=_curves(benchmark, "clean share", lambda score: score.clean_share),
        shots_chart=_curves(benchmark, "fewest shots", lambda score: score.fewest_shots),
    )


def _curves(
    benchmark: Benchmark, name: str, value: Callable[[Score], float | None]
) -> Markup | None:
    """Draw a panel for each function, and in it a curve for each device."""
    widths = sorted({score.cell.n for score in benchmark.scores if value(score) is not None})
    if not widths:
        return None
    functions, backends = benchmark.values("function"), benchmark.values("backend")
    columns = min(len(functions), _PANELS_PER_ROW)
    rows = -(-len(functions) // columns)
    with chart(width=1.6 + 2.8 * columns, height=0.5 + 2.4 * rows) as picture:
        panels = list(picture.subplots(rows, columns, sharey=True, squeeze=False).flat)
        for unused in panels[len(functions) :]:
            unused.remove()
        for axes, function in zip(panels, functions, strict=False):
            for backend, marker in zip(backends, cycle(_MARKERS)):
                known = [s for s in benchmark.row(backend, function) if value(s) is not None]
                points = [score.cell.n for score in known], [value(score) for score in known]
                axes.plot(*points, marker=marker, clip_on=False)
            axes.set(title=literal(function), xlabel="width n", xscale="log")
            axes.set_xlim(widths[0] / 1.2, widths[-1] * 1.2)
            axes.set_xticks(_spread(widths), map(str, _spread(widths)))
            axes.xaxis.set_minor_locator(NullLocator())
        first = panels[0]
        first.set_ylabel(name)
        if name == "clean share":
            first.set_ylim(0, 1.03)
            first.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            first.set_yscale("log", base=2)
            first.set_ylim(1, 1.3 * benchmark.terms.shots)
            first.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        labels = list(map(literal, backends))
        picture.legend(first.lines, labels, loc="outside upper left", ncols=columns + 1)
    return inline_svg(picture, f"The {name} against the width, for each function and device")


def _spread(widths: list[int]) -> list[int]:
    """Keep the widths whose labels have room on a logarithmic axis, from the widest down."""
    least_ratio, kept = (widths[-1] / widths[0]) ** (1 / 8), [widths[-1]]
    for n in reversed(widths[:-1]):
        if kept[-1] >= least_ratio * n:
            kept.append(n)
    return kept
