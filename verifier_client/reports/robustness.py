"""The page that `qverify certify --report` writes."""

from pathlib import Path
from statistics import median

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from verifier_client import text
from verifier_client.reports.charts import BLUE, MUTED, ORANGE, chart, inline_svg
from verifier_client.reports.pages import write_page
from verifier_client.robustness.results import Certification

_MAX_ROWS = 2000


def write_robustness_report(path: str | Path, certification: Certification) -> None:
    series = [certification.credited_radii(each) for each in certification.series.values()]
    measure = certification.accuracy_rows()[0][1]
    write_page(
        path,
        "robustness.html",
        certification=certification,
        measure=measure,
        share=certification.certified_accuracy()[0]["accuracy"],
        median_radius=text.at_least(median(series[0])),
        abstentions=sum(each.label is None for each in certification.results),
        curve=_curve(series, measure),
        comparison=_comparison(*series) if len(series) > 1 else None,
        max_rows=_MAX_ROWS,
    )


def _curve(series: list[list[float]], measure: str) -> Markup:
    styles = [(BLUE, "-", "with the noise"), (ORANGE, "--", "without")]
    with chart() as figure:
        axes = figure.subplots()
        for radii, (colour, dashes, name) in zip(series, styles, strict=False):
            steps = np.unique([0, *radii])
            shares = 1 - np.searchsorted(np.sort(radii), steps, side="right") / len(radii)
            axes.step(steps, shares, dashes, where="post", color=colour, label=name)
        axes.set(xlabel="radius, in trace distance", ylabel=measure, ylim=(0, 1.03))
        axes.set_xlim(left=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if len(series) > 1:
            axes.legend(loc="lower left")
    return inline_svg(figure, f"The {measure} against the radius")


def _comparison(noisy: list[float], plain: list[float]) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.plot(plain, np.subtract(noisy, plain), "o", alpha=0.7)
        axes.set(xlabel="trace radius without noise", ylabel="change with the noise")
    return inline_svg(figure, "How the noise changes each input's radius")
