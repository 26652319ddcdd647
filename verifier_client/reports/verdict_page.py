"""The page that `qverify verify --report` writes."""

from pathlib import Path
from typing import Any

import numpy as np

from shared import bits
from shared.bits import Floats
from shared.text import parity_name, printable, variable_lines
from verifier_client import text
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.reports import verdict_charts as charts
from verifier_client.reports.pages import write_page
from verifier_client.verification.audit import Audit
from verifier_client.verification.sample_model import Ideal
from verifier_client.verification.verdict import Verdict

_MOST_TABLE_ROWS = 32
_MOST_FREQUENT = 8
_NOTABLE_WEIGHT = 0.01  # Less would be printed as 0%.
_HEADLINES = {
    "idle": "The samples are those of an idle device",
    "uniform": "The samples look like uniform noise",
    "too-few": "There are too few samples",
    "other-function": "The samples are not of this function",
    "reversed": "The samples' bits seem to be reversed",
    "shifted": "The samples' bits seem to be shifted",
    "label-first": "The label seems to be the first column",
}
_FACT_NAMES = {
    "job_id": "Job",
    "remote_job_id": "Provider's job",
    "usage_seconds": "Usage, in seconds",
}


def write_verdict_report(path: str | Path, verdict: Verdict) -> None:
    """Write one HTML page that needs no other file, script or network."""
    samples, spectrum, support = verdict.samples, verdict.sampled_spectrum, verdict.support
    certified = observed = None
    # A spectrum that the check rejected is compared only if the samples were judged by it.
    was_compared = support is not None and support.over_idle is not None
    influences = Ideal.of(spectrum, verdict.hypothesis).ones if spectrum and was_compared else None
    if verdict.audit and samples and spectrum:
        certified = _certified(verdict, verdict.audit, spectrum, samples, influences)
    elif samples and samples.total:
        observed = _observed(samples, influences)
    write_page(
        path,
        "verdict.html",
        verdict=verdict,
        needs=verdict.requirements,
        wording=text,
        parity_name=parity_name,
        variable_lines=variable_lines,
        answer=bits.to_text(bits.from_set_bits(verdict.parity or []), verdict.n),
        headline=_HEADLINES.get(support.finding if support else "", "No answer could be certified"),
        listed_weight=min(1.0, (spectrum.coefficients**2).sum()) if spectrum else 0.0,
        certified=certified,
        observed=observed,
        provenance=[_fact(*item) for item in verdict.provenance.items()],
    )


def _certified(
    verdict: Verdict, audit: Audit, spectrum: Polynomial, samples: Counts, influences: Floats | None
) -> dict[str, Any]:
    terms = {bits.to_text(s, spectrum.n): c for s, c in spectrum.heaviest().terms()}
    is_fitted = bool(audit.strings) and verdict.shows_noise
    shown = {"audit": audit, "num_strings": len(terms), "is_fitted": is_fitted}
    if audit.is_crowded or not is_fitted:
        shown["ones_chart"] = charts.ones_chart(samples, influences)
    if not is_fitted:
        return {**shown, "terms": [(*term, None) for term in terms.items()][:_MOST_TABLE_ROWS]}
    listed = audit.strings[:_MOST_TABLE_ROWS]
    misplaced = max(0.0, 1 - audit.fit - audit.zero_excess - audit.background)
    background = "Background, near no string"
    if audit.unlisted_weight >= _NOTABLE_WEIGHT:
        background = f"Background, and unlisted strings ({audit.unlisted_weight:.0%} expected)"
    return {
        **shown,
        "terms": [(share.bits, terms[share.bits], share) for share in listed],
        "parts": [
            ("fit", "Noisy copies of the spectrum, in its proportions", audit.fit),
            ("misplaced", "Copies beyond those proportions, often by chance", misplaced),
            ("zero", "Excess near zero, as flips of y give", audit.zero_excess),
            ("background", background, audit.background),
        ],
        "worst_flips": np.maximum(audit.flips_0_to_1, audit.flips_1_to_0),
        "spectrum_chart": charts.spectrum_chart(listed),
        "flips_chart": None if audit.is_crowded else charts.flips_chart(audit),
        "nearest_chart": charts.nearest_chart(samples, spectrum.strings),
    }


def _observed(samples: Counts, influences: Floats | None) -> dict[str, Any]:
    """Describe the samples: the strings of a rejected spectrum are not shown."""
    top = np.argsort(-samples.counts, kind="stable")[:_MOST_FREQUENT]
    strings = [bits.to_text(string, samples.num_bits) for string in bits.to_ints(samples.rows[top])]
    return {
        "num_distinct": len(samples.counts),
        "frequent": list(zip(strings, samples.counts[top].tolist(), strict=True)),
        "ones_chart": charts.ones_chart(samples, influences),
        "pairs_chart": charts.pairs_chart(samples) if samples.total > 1 else None,
    }


def _fact(key: str, value: Any) -> tuple[str, str]:
    text = ("no", "yes")[value] if isinstance(value, bool) else str(value)
    return _FACT_NAMES.get(key, key.replace("_", " ").capitalize()), printable(text, 300)
