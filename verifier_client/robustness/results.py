"""The certificates of a set of inputs, as a record and as JSON. `wording` has their text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any, Literal

import numpy as np

from shared.classifiers.classes import Label
from shared.classifiers.rotation import Rotation
from shared.display import Card, Columns, Listing, Record, Table, Tabular
from verifier_client.robustness import wording
from verifier_client.robustness.certificates import RadiusCertificate
from verifier_client.robustness.witnesses import Witness

# What the certificates rest on. exact: the model alone. simulated: shots drawn here from the model.
# checked: a prover's counts and the model. trusted: the counts alone.
Basis = Literal["exact", "simulated", "checked", "trusted"]

_TRACE_RADII = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_TABLE_ROWS = 10


@dataclass(frozen=True)
class Privacy(Record):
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


@dataclass(frozen=True, eq=False, repr=False)
class Certification(Tabular):
    """One certificate for each input. `alpha` is each one's risk, and None when they are exact.

    They are about features if there is a `norm`, and otherwise about states.
    """

    results: Sequence[RadiusCertificate]
    classes: Sequence[Label]
    alpha: float | None
    rotation: Rotation | None = None
    labels: Sequence[Label] | None = None
    basis: Basis = "exact"
    norm: str | None = None
    sigma: float | None = None
    features: Sequence[str] = ()
    # The input qubits and the ancillas, where the model is known.
    qubits: tuple[int, int] | None = None
    has_mixed_inputs: bool = False
    privacy: Privacy | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "results", Listing(self.results))

    @property
    def num_classes(self) -> int:
        return len(self.classes)

    @property
    def disagreements(self) -> list[int]:
        """The inputs to which the counts clearly give one class, and the model another."""
        return [index for index, each in enumerate(self.results) if each.disagreement]

    def credited_radii(self, results: Sequence[RadiusCertificate] | None = None) -> list[float]:
        """Return each feature or trace radius, or 0 for an abstention or a wrong label."""
        results = self.results if results is None else results
        radii = [each.feature_radius or each.trace_radius or 0.0 for each in results]
        return self._credited(results, radii)

    def curves(self) -> dict[str, list[float]]:
        """Return the radii behind each accuracy curve, by the curve's name in JSON."""
        curves = {"accuracy": self.credited_radii()}
        if plain := [each.without_noise for each in self.results if each.without_noise]:
            curves["accuracy_without_noise"] = self.credited_radii(plain)
        if self.norm and not self.sigma:
            found = [each.feature_witness for each in self.results]
            distances = [each.distance if each else math.inf for each in found]
            curves["accuracy_under_attack"] = self._credited(self.results, distances)
        return curves

    def certified_accuracy(self) -> list[dict[str, float]]:
        """Return the share of inputs that are right, and certified beyond each radius."""
        curves = self.curves()
        return [
            {"radius": radius}
            | {name: fmean(each > radius for each in radii) for name, radii in curves.items()}
            for radius in (_round_steps(curves["accuracy"]) if self.norm else _TRACE_RADII)
        ]

    def witness_arrays(self) -> dict[str, Any]:
        """Return the inputs that have witnesses, and those witnesses' features or vectors."""
        names = ("inputs", "features") if self.norm else ("inputs", "trace", "fidelity")
        found: list[tuple[Any, ...]] = []
        for index, each in enumerate(self.results):
            if each.feature_witness:
                found.append((index, each.feature_witness.features))
            elif each.trace_witness and each.fidelity_witness:
                found.append((index, each.trace_witness.vectors, each.fidelity_witness.vectors))
        return {name: np.array([row[at] for row in found]) for at, name in enumerate(names)}

    def __repr__(self) -> str:
        certified = sum(each.label is not None for each in self.results)
        return (
            f"Certification({certified:,} of {len(self.results):,} inputs certified, {self.basis}, "
            f"median {wording.radius_name(self)} {median(self.credited_radii()):.3g})"
        )

    def __str__(self) -> str:
        return wording.describe(self)

    def _columns(self) -> Columns:
        true_labels = {"true_label": list(self.labels)} if self.labels else {}
        return {**true_labels, **Listing(self.results)._columns()}

    def _card(self) -> Card:
        tables = [Table.of_text(wording.result_rows(self))]
        if self.labels:
            tables.append(Table.of_text(wording.accuracy_rows(self)))
        lines = [wording.setting(self)]
        return Card(wording.headline(self), lines=lines, tables=tables, notes=wording.notes(self))

    def to_json(self) -> dict[str, Any]:
        confidence = {"confidence": 1 - (self.alpha or 0.0)}
        data: dict[str, Any] = {
            "format_version": 1,
            "method": "counts" if self.alpha else "exact",
            "basis": self.basis,
            "num_classes": self.num_classes,
            "angle_range": self.rotation and [self.rotation.low, self.rotation.high],
            "results": [self._result_json(each) | confidence for each in self.results],
            "notes": wording.notes(self),
            "provenance": self.provenance,
        }
        if self.norm:
            data |= {"norm": self.norm, "sigma": self.sigma, "features": list(self.features)}
        if self.basis == "checked":
            data["disagreements"] = self.disagreements
        if self.labels:
            data["certified_accuracy"] = self.certified_accuracy()
        if self.privacy:
            epsilon = self.privacy.epsilon if math.isfinite(self.privacy.epsilon) else None
            data["privacy"] = {"epsilon": epsilon, "distance": self.privacy.distance}
        return data

    def _credited(self, results: Sequence[RadiusCertificate], radii: list[float]) -> list[float]:
        labels: Sequence[Label | None] = self.labels or [each.label for each in results]
        return [
            radius if each.label is not None and each.label == label else 0.0
            for each, label, radius in zip(results, labels, radii, strict=True)
        ]

    def _result_json(self, certificate: RadiusCertificate) -> dict[str, Any]:
        radii = ["feature_radius"] if self.norm else ["trace_radius", "fidelity_radius"]
        names = ["label", *radii, "top_probability", "rival_probability"]
        data: dict[str, Any] = {name: getattr(certificate, name) for name in names}
        if self.norm and not self.sigma:
            found = certificate.feature_witness
            data["feature_witness"] = found and vars(found) | {"features": found.features.tolist()}
        if certificate.disagreement:
            data["disagreement"] = certificate.disagreement._asdict()
        if certificate.without_noise:
            data["trace_witness"] = _witness_json(certificate.trace_witness)
            data["fidelity_witness"] = _witness_json(certificate.fidelity_witness)
            data["without_noise"] = self._result_json(certificate.without_noise)
        return data


def _round_steps(radii: list[float]) -> list[float]:
    """Return multiples of 1, 2 or 5 times a power of ten that span most of the radii."""
    positive = [each for each in radii if each > 0]
    if not positive:
        return [0]
    top = min(max(positive), 4 * median(positive))
    power = math.floor(math.log10(top / _TABLE_ROWS))
    digit = next(each for each in (1, 2, 5, 10) if each * 10.0**power * _TABLE_ROWS >= top)
    return [float(f"{digit * at}e{power}") for at in range(int(top / (digit * 10.0**power)) + 2)]


def _witness_json(witness: Witness | None) -> dict[str, Any] | None:
    names = ("rival", "margin", "trace_distance", "infidelity")
    return {name: getattr(witness, name) for name in names} if witness else None
