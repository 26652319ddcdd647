"""The page that `qverify certify --report` writes."""

from pathlib import Path
from statistics import median

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from verifier_client import text
from verifier_client.reports.charts import BLUE, MUTED, ORANGE, chart, inline_svg
from verifier_client.reports.pages import write_page
from verifier_client.robustness import wording
from verifier_client.robustness.results import Certification

_MAX_ROWS = 2000


def write_robustness_report(path: str | Path, certification: Certification) -> None:
    curves, accuracy = certification.curves(), certification.certified_accuracy()
    plain = curves.get("accuracy_without_noise")
    write_page(
        path,
        "robustness.html",
        certification=certification,
        wording=wording,
        measure=wording.measure_name(certification),
        share=accuracy[0]["accuracy"],
        median_radius=text.at_least(median(curves["accuracy"])),
        abstentions=sum(each.label is None for each in certification.results),
        curve=_curve(certification, accuracy[-1]["radius"] if certification.norm else None),
        comparison=plain and _comparison(curves["accuracy"], plain),
        max_rows=_MAX_ROWS,
    )


def _curve(certification: Certification, widest: float | None) -> Markup:
    curves, measure = certification.curves(), wording.measure_name(certification)
    first = "proven" if certification.norm else "with the noise"
    with chart() as figure:
        axes = figure.subplots()
        for (name, radii), colour, dashes in zip(
            curves.items(), (BLUE, ORANGE), ("-", "--"), strict=False
        ):
            steps = np.unique(np.minimum([0, *radii], widest or np.inf))
            shares = 1 - np.searchsorted(np.sort(radii), steps, side="right") / len(radii)
            label = wording.CURVE_NAMES.get(name, first)
            axes.step(steps, shares, dashes, where="post", color=colour, label=label)
        axes.set(xlabel=wording.radius_name(certification), ylabel=measure, ylim=(0, 1.03))
        axes.set_xlim(0, widest or None)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if len(curves) > 1:
            axes.legend(loc="best")
    return inline_svg(figure, f"The {measure} against the radius")


def _comparison(noisy: list[float], plain: list[float]) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.plot(plain, np.subtract(noisy, plain), "o", alpha=0.7)
        axes.set(xlabel="trace radius without noise", ylabel="change with the noise")
    return inline_svg(figure, "How the noise changes each input's radius")
