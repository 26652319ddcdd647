"""What is certified of one input, and the certificates that probabilities alone support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from shared.bits import Floats, Ints
from shared.classifiers.classes import Label
from shared.display import Record, brief_repr
from verifier_client.intervals import lower_rate, upper_rate
from verifier_client.robustness.witnesses import FeatureWitness, Witness
from verifier_client.text import at_least

_RADII = ("trace_radius", "fidelity_radius", "feature_radius")


class Disagreement(NamedTuple):
    """The counts clearly give one class, and the model another."""

    counts: Label
    model: Label


@dataclass(frozen=True, eq=False, repr=False)
class RadiusCertificate(Record):
    """Every input nearer than a radius gets `label`. A `label` of None means no certificate.

    For states, `trace_radius` bounds the trace distance, and `fidelity_radius` bounds 1 − F, F
    being the squared fidelity. For features, `feature_radius` is in their own units. The
    probabilities are those of the label and of its nearest rival: bounds, if they come from counts.
    """

    top_probability: float
    rival_probability: float
    label: Label | None = None
    trace_radius: float | None = None
    fidelity_radius: float | None = None
    trace_witness: Witness | None = None
    fidelity_witness: Witness | None = None
    without_noise: "RadiusCertificate | None" = None
    feature_radius: float | None = None
    feature_witness: FeatureWitness | None = None
    disagreement: Disagreement | None = None

    def __repr__(self) -> str:
        radii = {name: getattr(self, name) for name in _RADII}
        if self.label is None and not self.disagreement:
            return "RadiusCertificate(label=None)"
        return brief_repr(self, label=self.label, **radii, disagreement=self.disagreement)

    def _row(self) -> dict[str, Any]:
        radii = {name: value for name in _RADII if (value := getattr(self, name)) is not None}
        row = {"label": self.label, **radii}
        row |= {name: getattr(self, name) for name in ("top_probability", "rival_probability")}
        if found := self.feature_witness:
            row |= {"nearest_change": found.distance, "to_label": found.label}
        if self.disagreement:
            row |= {f"label_by_{name}": each for name, each in self.disagreement._asdict().items()}
        if plain := self.without_noise:
            row |= {"label_without_noise": plain.label}
            row |= {"trace_radius_without_noise": plain.trace_radius}
        return row

    def _shown_row(self) -> dict[str, Any]:
        row = self._row()
        radii = {name: at_least(row[name]) for name in row if "radius" in name and row[name]}
        return row | radii | {"label": "abstain" if self.label is None else str(self.label)}


def named(certificate: RadiusCertificate, names: Sequence[Label]) -> RadiusCertificate:
    """Put the user's names for the classes in place of their numbers."""
    if names == range(len(names)):
        return certificate

    def renamed(record: Any, attribute: str) -> Any:
        number = getattr(record, attribute, None)
        return record if number is None else replace(record, **{attribute: names[number]})

    numbers: Any = certificate.disagreement
    found: RadiusCertificate = replace(
        renamed(certificate, "label"),
        trace_witness=renamed(certificate.trace_witness, "rival"),
        fidelity_witness=renamed(certificate.fidelity_witness, "rival"),
        feature_witness=renamed(certificate.feature_witness, "label"),
        without_noise=certificate.without_noise and named(certificate.without_noise, names),
        disagreement=numbers and Disagreement(*(names[each] for each in numbers)),
    )
    return found


def radii_from_probabilities(top: float, rival: float) -> tuple[float, float]:
    """Return radii in trace distance and in 1 − F (Guan, Fang and Ying) for any classifier."""
    return (top - rival) / 2, (math.sqrt(top) - math.sqrt(rival)) ** 2 / 2


def label_from_counts(counts: Ints, *, alpha: float) -> RadiusCertificate:
    """Bound the probabilities from independent shots, falsely with probability at most `alpha`.

    `counts` has an entry for every class, seen or not.
    """
    shots = int(counts.sum())
    second, first = map(int, np.partition(counts, -2)[-2:])
    # Split `alpha` over a lower and an upper bound for each class. With two classes these coincide
    # in pairs, so there are only two bounds.
    risk = alpha / 2 if len(counts) == 2 else alpha / (2 * len(counts))
    top = lower_rate(first, shots, risk=risk)
    rival = min(1 - top, upper_rate(second, shots, risk=risk))
    return RadiusCertificate(top, rival, int(counts.argmax()) if top > rival else None)


def certificate_from_counts(counts: Ints, *, alpha: float) -> RadiusCertificate:
    return _with_state_radii(label_from_counts(counts, alpha=alpha))


def certificate_from_probabilities(probabilities: Floats, *, slack: float) -> RadiusCertificate:
    """Certify from probabilities that may each be short of the truth by `slack`."""
    second, top = np.sort(np.clip(probabilities, 0, 1))[-2:].tolist()
    label = int(probabilities.argmax()) if top > second + slack else None
    return _with_state_radii(RadiusCertificate(top, second + slack, label))


def _with_state_radii(found: RadiusCertificate) -> RadiusCertificate:
    if found.label is None:
        return found
    trace, fidelity = radii_from_probabilities(found.top_probability, found.rival_probability)
    return replace(found, trace_radius=trace, fidelity_radius=fidelity)
