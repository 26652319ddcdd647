"""A sweep as a picture: one chart for each axis."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from verifier_client.campaigns.sweeps import AXES, Panel, proven_flip_rate
from verifier_client.campaigns.tallies import CONFIDENCE, Results, interval
from verifier_client.reports import charts


def save_plot(path: Path, panels: Sequence[Panel], results: Results, *, title: str) -> None:
    legend_height = 0.22 * max(len(panel.curves) + 1 for panel in panels)
    with charts.chart(width=max(6.4, 4.2 * len(panels)), height=3.2 + legend_height) as figure:
        figure.suptitle(charts.literal(title), x=0.01, ha="left")
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, panel in zip(row, panels, strict=True):
            _draw_curves(axes, panel, results)
            _shade_proven(axes, panel)
            _label(axes, panel)
        row[0].set_ylabel(f"accepted, with {CONFIDENCE:.0%} intervals")
    charts.save_chart(figure, path)


def _draw_curves(axes: Axes, panel: Panel, results: Results) -> None:
    colours = {
        "tight": cycle([charts.BLUE, charts.PURPLE, charts.GREEN]),
        "paper": cycle([charts.ORANGE, charts.RED, charts.MUTED]),
    }
    for label, points in panel.curves.items():
        x = [point.position(panel.axis) for point in points]
        tallies = [results[point.cell] for point in points]
        rates = np.array([tally.accepted / tally.runs for tally in tallies])
        low, high = np.transpose([interval(tally.accepted, tally.runs) for tally in tallies])
        protocol = points[0].cell.protocol
        style, colour = "--s" if protocol == "paper" else "-o", next(colours[protocol])
        errors = [rates - low, high - rates]
        axes.errorbar(x, rates, errors, fmt=style, color=colour, label=label, elinewidth=0.6)


def _shade_proven(axes: Axes, panel: Panel) -> None:
    """Shade the range in which the paper proves that its protocol accepts."""
    proven = [point for point in panel.points if point.is_proven]
    if not proven:
        return
    positions = [point.position(panel.axis) for point in proven]
    low, high = min(positions), max(positions)
    if panel.axis == "flip_rate":
        low, high = (
            0,
            max(proven_flip_rate(p.kind, p.cell.requirements.promised_tau) for p in proven),
        )
    elif panel.axis == "shots":
        low = min(point.cell.plan.shots for point in proven)
    axes.axvspan(low, high, color=charts.GREEN, alpha=0.14, label="proven for the paper's protocol")


def _label(axes: Axes, panel: Panel) -> None:
    axes.set(xlabel=AXES[panel.axis], ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if panel.axis == "flip_rate":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_xscale("log", base=2 if panel.axis == "n" else 10)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.2), fontsize=9)
