"""The page that `qverify rectify --report` writes."""

from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from verifier_client.rectification.result import Rectification
from verifier_client.reports.charts import BLUE, INK, chart, inline_svg
from verifier_client.reports.pages import write_page
from verifier_client.reports.verdict_charts import flips_chart

_MOST_BARS = 24
_MOST_ROWS = 200
_GREY = "#a9b2be"
_HEADLINES = {
    "peaks": "A few peaks explain the counts",
    "frequencies": "Too broad to correct without a calibration",
    "calibrated": "Corrected with a calibration",
    "no peak": "The counts look like pure noise",
    None: "The list of the paper's Algorithm S1",
}


def write_rectification_report(path: str | Path, result: Rectification) -> None:
    """Write one HTML page with the counts beside the weights, and the flip rates by qubit."""
    noise = result.noise if result.noise and result.noise.summary() else None
    write_page(
        path,
        "rectification.html",
        result=result,
        headline=_HEADLINES[result.reading],
        noise=noise,
        weights_chart=_weights_chart(result) if result.strings else None,
        flips_chart=noise and flips_chart(noise),
        most_bars=_MOST_BARS,
        most_rows=_MOST_ROWS,
    )


def _weights_chart(result: Rectification) -> Markup:
    shown = result.strings[:_MOST_BARS]
    ranks, weights = np.arange(1, len(shown) + 1), np.array([each.weight for each in shown])
    with chart() as figure:
        axes = figure.subplots()
        counted = [each.count / result.shots for each in shown]
        axes.bar(ranks - 0.2, counted, 0.4, color=_GREY, label="counted")
        axes.bar(ranks + 0.2, weights, 0.4, color=BLUE, label="weight")
        if result.reading:
            lows, highs = np.array([each.interval for each in shown]).T
            axes.vlines(ranks + 0.2, lows, highs, color=INK, linewidth=1, label="95% interval")
        axes.set(xlabel="string, numbered as in the table", ylabel="share of the shots")
        axes.set(xticks=ranks[:: 1 + len(shown) // 13], xlim=(0.3, max(len(shown), 6) + 0.7))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    return inline_svg(figure, "Each string's frequency beside its weight")
