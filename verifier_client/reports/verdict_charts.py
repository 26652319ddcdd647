"""The charts of a verdict's page."""

import math
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.data import Counts
from verifier_client.rectification.mixture import thin
from verifier_client.rectification.result import FittedNoise
from verifier_client.reports.charts import BLUE, INK, MUTED, ORANGE, RED, chart, inline_svg
from verifier_client.verification.audit import Audit, StringShare

_MOST_SHOTS = 1000  # A histogram's shape needs no more.
_MOST_STRINGS = 32
_MOST_BARS = 128
_PALE_BLUE = "#b9cfe8"


def spectrum_chart(strings: Sequence[StringShare]) -> Markup:
    shown = strings[:_MOST_STRINGS]
    ranks = np.arange(1, len(shown) + 1)
    with chart() as figure:
        axes = figure.subplots()
        axes.bar(ranks, [s.expected for s in shown], 0.8, color=_PALE_BLUE, label="certified")
        for flagged, colour, label in ((False, INK, "observed"), (True, RED, "flagged")):
            points = [(r, s.observed) for r, s in enumerate(shown, 1) if bool(s.flag) == flagged]
            if points:
                xs, ys = zip(*points, strict=True)
                axes.plot(xs, ys, "o", color=colour, label=label, clip_on=False, markersize=5)
        axes.set_xlim(0.3, max(len(shown), 6) + 0.7)
        _finish(axes, "string, numbered as in the table", "share of the samples")
        axes.set_xticks(ranks[:: 1 if len(shown) <= 16 else 3])
    return inline_svg(figure, "Each string's certified share, and its share of the samples")


def flips_chart(noise: Audit | FittedNoise) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        _by_qubit(axes, np.array(noise.flips_0_to_1), 0, BLUE, "0 → 1")
        _by_qubit(axes, -np.array(noise.flips_1_to_0), 0, ORANGE, "1 → 0")
        reach = max(0.01, *noise.flips_0_to_1, *noise.flips_1_to_0)
        axes.set_ylim(-1.08 * reach, 1.08 * reach)
        _finish(axes, "qubit", "flip rate")
    return inline_svg(figure, "Each qubit's flip rates, 0 to 1 upwards and 1 to 0 downwards")


def ones_chart(samples: Counts, influences: Floats | None) -> Markup:
    """The variables' `influences` are drawn too, if the function is known well enough."""
    few = thin(samples, 20 * _MOST_SHOTS, np.random.default_rng(0))
    ones = np.einsum("r,rq->q", few.counts, bits.unpack(few.rows, few.num_bits)) / few.total
    with chart() as figure:
        axes = figure.subplots()
        _by_qubit(axes, ones, 0, BLUE if influences is None else _PALE_BLUE, "observed")
        axes.axhline(0.5, color=MUTED, linestyle="--", linewidth=1, label="random strings")
        if influences is not None:
            size = 4 if len(influences) <= _MOST_BARS else 1.5
            axes.plot(
                influences, "o", color=INK, label="with no noise", clip_on=False, markersize=size
            )
        axes.set_ylim(0, 1)
        _finish(axes, "qubit", "samples in which it is 1")
    return inline_svg(figure, "How often each qubit reads 1")


def nearest_chart(samples: Counts, strings: Rows) -> Markup:
    """Compare the distance to the nearest certified string with what random strings have."""
    n, rng = samples.num_bits, np.random.default_rng(0)
    few = thin(samples, _MOST_SHOTS, rng)

    def histogram(rows: Rows, weights: Floats | None) -> Floats:
        blocks = bits.blocks(len(rows), len(strings))
        nearest = [bits.distances(rows[block], strings).min(axis=1) for block in blocks]
        return np.bincount(np.concatenate(nearest), weights, n + 1).astype(float)

    observed = histogram(few.rows, few.counts.astype(float))
    random = histogram(bits.random_rows(_MOST_SHOTS, n, rng), None)
    return _distance_chart(observed, random, "bits from the nearest certified string", "samples")


def pairs_chart(samples: Counts) -> Markup:
    """Compare the distances between samples, of which there are two or more, with chance."""
    n = samples.num_bits
    few = thin(samples, _MOST_SHOTS, np.random.default_rng(0))
    distances = bits.distances(few.rows, few.rows).ravel()
    observed = np.bincount(distances, np.outer(few.counts, few.counts).ravel(), n + 1).astype(float)
    observed[0] -= few.total  # Each sample's distance from itself.
    random = np.array([math.comb(n, distance) / 2**n for distance in range(n + 1)])
    return _distance_chart(observed, random, "bits in which two samples differ", "pairs")


def _distance_chart(observed: Floats, random: Floats, measure: str, things: str) -> Markup:
    observed, random = observed / observed.sum(), random / random.sum()
    end = np.flatnonzero(observed + random > 1e-5)[-1] + 1
    edges = np.arange(end + 1) - 0.5
    with chart() as figure:
        axes = figure.subplots()
        axes.stairs(observed[:end], edges, fill=True, color=BLUE, label="observed")
        axes.stairs(random[:end], edges, color=ORANGE, linewidth=1.5, label="random strings")
        _finish(axes, measure, f"share of the {things}")
    return inline_svg(figure, f"Histogram of the {measure}")


def _by_qubit(axes: Axes, values: Floats, baseline: float, colour: str, label: str) -> None:
    if len(values) <= _MOST_BARS:
        axes.bar(range(len(values)), values - baseline, 0.75, baseline, color=colour, label=label)
    else:
        edges = np.arange(len(values) + 1) - 0.5
        axes.stairs(values, edges, baseline=baseline, fill=True, color=colour, label=label)
    axes.margins(x=0.01)


def _finish(axes: Axes, across: str, share: str) -> None:
    axes.set(xlabel=across, ylabel=share)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{abs(round(100 * y, 6)):g}%"))
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, handlelength=1.2
    )
