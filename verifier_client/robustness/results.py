"""The certificates of a set of inputs, as a record, as text and as JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from shared.classifiers.rotation import NO_ROTATION, Rotation
from verifier_client import text
from verifier_client.robustness.certificates import RadiusCertificate
from verifier_client.robustness.witnesses import Witness
from verifier_client.text import describe_provenance, table

_TABLE_RADII = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_MAX_PRINTED_ROWS = 20
TRUST = (
    "These counts are trusted, unlike Fourier samples: nothing verifies that they come from this "
    "model and these inputs, in independent shots."
)


@dataclass(frozen=True)
class Privacy:
    """One shot is ε-differentially private between states within this trace distance."""

    epsilon: float
    distance: float

    def __str__(self) -> str:
        if math.isinf(self.epsilon):
            return "Differential privacy: none (ε is infinite), as some state rules a class out."
        return (
            f"Differential privacy: ε = {self.epsilon:.6g} a shot, between states within trace "
            f"distance {self.distance:g}. N shots cost Nε."
        )


@dataclass(frozen=True, eq=False)
class Certification:
    """One certificate for each input. `alpha` is each one's risk, and None when they are exact."""

    results: Sequence[RadiusCertificate]
    num_classes: int
    alpha: float | None
    rotation: Rotation | None = None
    labels: Sequence[int] | None = None
    # The input qubits and the ancillas, where the model is known.
    qubits: tuple[int, int] | None = None
    privacy: Privacy | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def series(self) -> dict[str, Sequence[RadiusCertificate]]:
        """The results, and beside exact ones those without noise, under their names in JSON."""
        plain = [each.without_noise for each in self.results if each.without_noise]
        return {"accuracy": self.results} | ({"accuracy_without_noise": plain} if plain else {})

    def credited_radii(self, results: Sequence[RadiusCertificate]) -> list[float]:
        """Return each trace radius, or 0 for an abstention or a wrong label."""
        labels: Sequence[int | None] = self.labels or [each.label for each in results]
        return [
            (each.trace_radius or 0.0) * (each.label == label)
            for each, label in zip(results, labels, strict=True)
        ]

    def certified_accuracy(self) -> list[dict[str, float]]:
        """Return the share of inputs that are right, and certified beyond each trace radius."""
        series = {name: self.credited_radii(results) for name, results in self.series.items()}
        return [
            {"radius": radius}
            | {name: fmean(each > radius for each in radii) for name, radii in series.items()}
            for radius in _TABLE_RADII
        ]

    def witness_arrays(self) -> dict[str, Any]:
        """Return the inputs that have witnesses, and those witnesses' vectors in each metric."""
        found = [
            (index, each.trace_witness.vectors, each.fidelity_witness.vectors)
            for index, each in enumerate(self.results)
            if each.trace_witness and each.fidelity_witness
        ]
        names = ("inputs", "trace", "fidelity")
        return {name: np.array([row[at] for row in found]) for at, name in enumerate(names)}

    def headline(self) -> str:
        certified = sum(each.label is not None for each in self.results)
        basis = f"each with {text.confidence(self.alpha)} confidence" if self.alpha else "exactly"
        return f"Certified {certified:,} of {len(self.results):,} inputs, {basis}."

    def setting(self) -> str:
        parts = [f"{self.num_classes:,} classes"]
        if self.qubits:
            parts.append("input qubits: {}, ancillas: {}".format(*self.qubits))
        if self.rotation:
            parts.append(str(self.rotation))
        return "; ".join(parts) + "."

    def notes(self) -> list[str]:
        notes = ["A label holds for every state nearer than either radius, before the noise."]
        if self.alpha:
            if any(each.label is None for each in self.results):
                notes.append("An abstention means that no class is clearly first: try more shots.")
            if self.provenance:
                notes.append(describe_provenance(self.provenance))
            return [*notes, TRUST]
        notes.append("Each radius below 1 is met by a witness state, which was checked again.")
        if self.rotation != NO_ROTATION:
            notes.append(self._effect_of_noise())
        return [*notes, str(self.privacy)]

    def result_rows(self) -> list[list[str]]:
        """Return a header, and a row of text for each input."""
        columns = {
            "input": [str(index) for index in range(len(self.results))],
            "label": [_label(each) for each in self.results],
            "true label": [str(label) for label in self.labels or ()],
            "trace radius": [_radius(each.trace_radius) for each in self.results],
            "1 − F radius": [_radius(each.fidelity_radius) for each in self.results],
        }
        if plain := self.series.get("accuracy_without_noise"):
            columns["without noise: label"] = [_label(each) for each in plain]
            columns["its trace radius"] = [_radius(each.trace_radius) for each in plain]
        filled = [[name, *cells] for name, cells in columns.items() if cells]
        return [list(row) for row in zip(*filled, strict=True)]

    def accuracy_rows(self) -> list[list[str]]:
        measure = "certified accuracy" if self.labels else "share certified"
        header = ["trace radius", measure, "without noise"][: 1 + len(self.series)]
        return [header] + [
            [f"{row['radius']:g}", *(f"{row[name]:.1%}" for name in self.series)]
            for row in self.certified_accuracy()
        ]

    def __str__(self) -> str:
        rows = self.result_rows()
        parts = [f"{self.headline()}\n{self.setting()}", table(rows[: 1 + _MAX_PRINTED_ROWS])]
        if (hidden := len(self.results) - _MAX_PRINTED_ROWS) > 0:
            parts[-1] += f"\n… and {hidden:,} more, which --json and --report list."
        if self.labels or hidden > 0:
            parts.append(table(self.accuracy_rows()))
        return "\n\n".join([*parts, "\n".join(self.notes())])

    def to_json(self) -> dict[str, Any]:
        confidence = 1 - (self.alpha or 0.0)
        data: dict[str, Any] = {
            "format_version": 1,
            "method": "counts" if self.alpha else "exact",
            "num_classes": self.num_classes,
            "angle_range": self.rotation and [self.rotation.low, self.rotation.high],
            "results": [_result_json(each) | {"confidence": confidence} for each in self.results],
            "notes": self.notes(),
            "provenance": self.provenance,
        }
        if self.labels:
            data["certified_accuracy"] = self.certified_accuracy()
        if self.privacy:
            epsilon = self.privacy.epsilon if math.isfinite(self.privacy.epsilon) else None
            data["privacy"] = {"epsilon": epsilon, "distance": self.privacy.distance}
        return data

    def _effect_of_noise(self) -> str:
        noisy, plain = map(self.credited_radii, self.series.values())
        changes = [after - before for after, before in zip(noisy, plain, strict=True)]
        wider, narrower = (sum(sign * each > 1e-9 for each in changes) for sign in (1, -1))
        return (
            f"The noise widened {wider:,} trace radii and narrowed {narrower:,}: their mean is "
            f"{fmean(noisy):.4f} with it and {fmean(plain):.4f} without."
        )


def _label(certificate: RadiusCertificate) -> str:
    return "abstain" if certificate.label is None else str(certificate.label)


def _radius(radius: float | None) -> str:
    return "-" if radius is None else text.at_least(radius)


def _result_json(certificate: RadiusCertificate) -> dict[str, Any]:
    data: dict[str, Any] = {
        "label": certificate.label,
        "trace_radius": certificate.trace_radius,
        "fidelity_radius": certificate.fidelity_radius,
        "top_probability": certificate.top_probability,
        "rival_probability": certificate.rival_probability,
    }
    if certificate.without_noise:
        data["trace_witness"] = _witness_json(certificate.trace_witness)
        data["fidelity_witness"] = _witness_json(certificate.fidelity_witness)
        data["without_noise"] = _result_json(certificate.without_noise)
    return data


def _witness_json(witness: Witness | None) -> dict[str, Any] | None:
    names = ("rival", "margin", "trace_distance", "infidelity")
    return {name: getattr(witness, name) for name in names} if witness else None
