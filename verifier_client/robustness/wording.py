"""A certification in words and tables, for a terminal or a page."""

from __future__ import annotations

from statistics import fmean, median
from typing import TYPE_CHECKING

from shared.classifiers.rotation import NO_ROTATION
from verifier_client import text

if TYPE_CHECKING:
    from verifier_client.robustness.certificates import RadiusCertificate
    from verifier_client.robustness.results import Certification

CURVE_NAMES = {"accuracy_without_noise": "without noise", "accuracy_under_attack": "under attack"}

_MAX_PRINTED_ROWS = 20
_NORM_NAMES = {"inf": "L∞", "2": "L2"}
_BASES = {
    "exact": "",
    "simulated": " The shots were simulated from the model.",
    "checked": " The counts were checked against the model.",
    "trusted": " The counts are trusted, not checked.",
}
_TRUST = (
    "These counts are trusted, unlike Fourier samples: nothing verifies that they come from this "
    "model and these inputs, in independent shots."
)


def describe(found: Certification) -> str:
    rows = result_rows(found)
    parts = [f"{headline(found)}\n{setting(found)}", text.table(rows[: 1 + _MAX_PRINTED_ROWS])]
    if (hidden := len(found.results) - _MAX_PRINTED_ROWS) > 0:
        parts[-1] += f"\n… and {hidden:,} more, which `to_json()` and the report list."
    if found.labels or hidden > 0:
        parts.append(text.table(accuracy_rows(found)))
    return "\n\n".join([*parts, "\n".join(notes(found))])


def radius_name(found: Certification) -> str:
    return f"{_NORM_NAMES[found.norm]} feature radius" if found.norm else "trace radius"


def headline(found: Certification) -> str:
    certified = sum(each.label is not None for each in found.results)
    how = "with proof" if found.norm else "exactly"
    how = f"each with {text.confidence(found.alpha)} confidence" if found.alpha else how
    basis = _BASES[found.basis]
    if found.disagreements:
        basis = f" The counts disagree with the model on {len(found.disagreements):,}."
    return f"Certified {certified:,} of {len(found.results):,} inputs, {how}.{basis}"


def setting(found: Certification) -> str:
    parts = [f"{found.num_classes:,} classes"]
    if found.features:
        parts.append(_some(len(found.features), "feature"))
    if found.qubits:
        parts.append(" and ".join(map(_some, found.qubits, ("input qubit", "ancilla"))))
    if found.sigma:
        parts.append(f"Gaussian noise on the features, σ = {found.sigma:g}")
    if found.rotation:
        parts.append(str(found.rotation))
    return "; ".join(parts) + "."


def notes(found: Certification) -> list[str]:
    lines = _feature_notes(found) if found.norm else _state_notes(found)
    if found.alpha and any(e.label is None and not e.disagreement for e in found.results):
        lines.append(
            "An abstention means that no class is clearly first: more shots may settle it."
        )
    if found.basis == "checked":
        lines.append("Each certificate is one that both the counts and the model itself support.")
    if found.disagreements:
        listed = ", ".join(map(str, found.disagreements[:_MAX_PRINTED_ROWS]))
        more = ", …" * (len(found.disagreements) > _MAX_PRINTED_ROWS)
        lines.append(
            f"The counts give another class than the model does on the inputs {listed}{more}: the "
            "prover is too noisy, or ran something else. `trust_prover=True` certifies its device."
        )
    if found.provenance:
        lines.append(text.describe_provenance(found.provenance))
    return lines + [_TRUST] * (found.basis == "trusted")


def _feature_notes(found: Certification) -> list[str]:
    if found.sigma:
        return [
            "A label is the likeliest class under the noise, and holds for all features nearer "
            "than the radius, before the noise. The model without noise may differ."
        ]
    lines = ["A label holds for all features nearer than the radius, in the features' own units."]
    shares = [
        (each.feature_radius or 0) / each.feature_witness.distance
        for each in found.results
        if each.feature_witness
    ]
    if shares:
        lines.append(
            f"At the median, the radius is {int(100 * median(shares))}% of the distance to the "
            "nearest change of label that an attack found."
        )
    return lines


def _state_notes(found: Certification) -> list[str]:
    lines = ["A label holds for every state nearer than either radius, before the noise."]
    if found.basis != "exact":
        return lines
    lines.append(
        "Each radius below 1 is tight: a witness state at that distance was checked to tie."
    )
    if found.has_mixed_inputs:
        lines[-1] += (
            " For a mixed input this holds only for 1 − F: its trace radius is a lower bound."
        )
    if found.rotation != NO_ROTATION:
        noisy, plain = found.curves().values()
        changes = [after - before for after, before in zip(noisy, plain, strict=True)]
        wider, narrower = (sum(sign * each > 1e-9 for each in changes) for sign in (1, -1))
        lines.append(
            f"The noise widened {wider:,} trace radii and narrowed {narrower:,}: their mean is "
            f"{fmean(noisy):.4f} with it and {fmean(plain):.4f} without."
        )
    return [*lines, str(found.privacy)]


def result_rows(found: Certification) -> list[list[str]]:
    """Return a header, and a row of text for each input."""
    results = found.results
    columns = {
        "input": [str(index) for index in range(len(results))],
        "label": [_label(each) for each in results],
        "true label": [str(label) for label in found.labels or ()],
    }
    if found.norm:
        columns[radius_name(found)] = [_radius(each.feature_radius) for each in results]
    else:
        columns["trace radius"] = [_radius(each.trace_radius) for each in results]
        columns["1 − F radius"] = [_radius(each.fidelity_radius) for each in results]
    if any(witnesses := [each.feature_witness for each in results]):
        columns["nearest change"] = [f"{w.distance:.4g}" if w else "-" for w in witnesses]
        columns["to label"] = [str(each.label) if each else "-" for each in witnesses]
    if plain := [each.without_noise for each in results if each.without_noise]:
        columns["without noise: label"] = [_label(each) for each in plain]
        columns["its trace radius"] = [_radius(each.trace_radius) for each in plain]
    filled = [[name, *cells] for name, cells in columns.items() if cells]
    return [list(row) for row in zip(*filled, strict=True)]


def measure_name(found: Certification) -> str:
    return "certified accuracy" if found.labels else "share certified"


def accuracy_rows(found: Certification) -> list[list[str]]:
    rows = found.certified_accuracy()
    names = [name for name in rows[0] if name != "radius"]
    header = [radius_name(found), *(CURVE_NAMES.get(name, measure_name(found)) for name in names)]
    return [header, *([f"{r['radius']:g}", *(f"{r[name]:.1%}" for name in names)] for r in rows)]


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _label(certificate: RadiusCertificate) -> str:
    if certificate.disagreement:
        return "none (counts: {}, model: {})".format(*certificate.disagreement)
    return "abstain" if certificate.label is None else str(certificate.label)


def _radius(radius: float | None) -> str:
    return "-" if radius is None else text.at_least(radius)
