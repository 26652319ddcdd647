"""The page that `qverify verify --report` writes."""

from pathlib import Path
from typing import Any

import numpy as np

from shared import bits
from verifier_client import text
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.reports import verdict_charts as charts
from verifier_client.reports.pages import write_page
from verifier_client.text import printable
from verifier_client.verification.audit import Audit
from verifier_client.verification.verdict import Verdict

_MOST_TABLE_ROWS = 32
_MOST_FREQUENT = 8
_FACT_NAMES = {
    "job_id": "Job",
    "remote_job_id": "Provider's job",
    "usage_seconds": "Usage, in seconds",
}


def write_verdict_report(path: str | Path, verdict: Verdict) -> None:
    """Write one HTML page that needs no other file, script or network."""
    samples, spectrum, audit = verdict.samples, verdict.spectrum, verdict.audit
    certified = observed = None
    if audit and audit.strings and samples and spectrum:
        certified = _certified(audit, spectrum, samples)
    elif samples and samples.total:
        observed = _observed(samples)
    write_page(
        path,
        "verdict.html",
        verdict=verdict,
        needs=verdict.requirements,
        wording=text,
        answer=bits.to_text(bits.from_set_bits(verdict.parity or []), verdict.n),
        certified=certified,
        observed=observed,
        provenance=[_fact(*item) for item in verdict.provenance.items()],
    )


def _certified(audit: Audit, spectrum: Polynomial, samples: Counts) -> dict[str, Any]:
    coefficients = dict(spectrum.terms())
    listed = audit.strings[:_MOST_TABLE_ROWS]
    misplaced = max(0.0, 1 - audit.fit - audit.zero_excess - audit.background)
    return {
        "audit": audit,
        "num_strings": np.count_nonzero(spectrum.coefficients),
        "terms": [(share, coefficients[int(share.bits, 2)]) for share in listed],
        "parts": [
            ("fit", "Noisy copies of the spectrum, in its proportions", audit.fit),
            ("misplaced", "Copies beyond those proportions, often by chance", misplaced),
            ("zero", "Excess near zero, as flips of y give", audit.zero_excess),
            ("background", "Background, near no string", audit.background),
        ],
        "worst_flips": np.maximum(audit.flips_0_to_1, audit.flips_1_to_0),
        "spectrum_chart": charts.spectrum_chart(listed),
        "flips_chart": charts.flips_chart(audit),
        "nearest_chart": charts.nearest_chart(samples, spectrum.strings),
    }


def _observed(samples: Counts) -> dict[str, Any]:
    """Describe the samples by themselves: a spectrum that failed the check is not shown."""
    top = np.argsort(-samples.counts, kind="stable")[:_MOST_FREQUENT]
    strings = [bits.to_text(string, samples.num_bits) for string in bits.to_ints(samples.rows[top])]
    return {
        "num_distinct": len(samples.counts),
        "frequent": list(zip(strings, samples.counts[top].tolist(), strict=True)),
        "ones_chart": charts.ones_chart(samples),
        "pairs_chart": charts.pairs_chart(samples) if samples.total > 1 else None,
    }


def _fact(key: str, value: Any) -> tuple[str, str]:
    text = ("no", "yes")[value] if isinstance(value, bool) else str(value)
    return _FACT_NAMES.get(key, key.replace("_", " ").capitalize()), printable(text, 300)
