"""A model and its inputs, read together so that they ask one clear question."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypedDict

from shared.bits import Floats
from shared.classifiers import amplitudes
from shared.classifiers.amplitudes import States
from shared.classifiers.evolution import Evolution
from shared.errors import InputError
from verifier_client.readers.bit_order import Q0_FIRST, check_bit_order
from verifier_client.readers.classifiers import states
from verifier_client.readers.classifiers.features import count_columns, load_features
from verifier_client.readers.classifiers.model import Model
from verifier_client.readers.classifiers.sources import load_model


class ModelOptions(TypedDict, total=False):
    """How to read a model. docs/robustness-models.md has the details.

    Attributes:
        weights: Trained values, for a bare network, a QNode or a circuit.
        classes: "parity", "mod K", a table or function of the outcome, or observables.
        bit_order: "q0-first" if qubit 0 is the highest bit of an amplitude's index.
        input_qubits: The qubits that amplitudes fill; by default, the lowest.
        noise: A `BackendV2` or an Aer `NoiseModel`, whose errors become a part of the model.
        inputs_are: "features" or "amplitudes", to refuse a model that takes the other.
    """

    weights: Any
    classes: Any
    bit_order: str | None
    input_qubits: Sequence[int] | None
    noise: Any
    inputs_are: str | None


@dataclass(frozen=True, eq=False)
class FeatureProblem:
    model: Model
    inputs: Floats

    @cached_property
    def evolution(self) -> Evolution:
        evolution = Evolution(self.model.classifier)
        if not evolution.angles:
            raise InputError("no gate that uses a feature can affect the model's measurement")
        return evolution


@dataclass(frozen=True, eq=False)
class StateProblem:
    """`inputs` are factors, as `load_states` gives them, on the model's lowest qubits."""

    model: Model
    inputs: States

    @cached_property
    def evolution(self) -> Evolution:
        num_qubits = amplitudes.input_qubits(self.inputs)
        return Evolution(self.model.classifier, num_input_qubits=num_qubits)


Problem = FeatureProblem | StateProblem


def load_problem(source: Any, inputs: Any, options: ModelOptions) -> Problem:
    if unknown := options.keys() - ModelOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    check_bit_order(options.get("bit_order"))
    q0_first, stated = options.get("bit_order") == Q0_FIRST, options.get("input_qubits")
    model = load_model(
        source,
        weights=options.get("weights"),
        classes=options.get("classes"),
        q0_first=q0_first,
        num_columns=partial(count_columns, inputs),
    )
    _require_kind(model, options.get("inputs_are") or (None if stated is None else "amplitudes"))
    if model.program.inputs:
        points = load_features(inputs, model.program.inputs)
        return FeatureProblem(_with_noise(model, options.get("noise"))[0], points)
    factors = states.load_states(inputs, model, is_placed=stated is not None)
    qubits = _input_qubits(model, factors, stated, q0_first=q0_first)
    model, starts = _with_noise(model, options.get("noise"))
    model = model.with_inputs_on([starts[qubit] for qubit in qubits])
    width = factors.shape[2]
    amplitudes.require_fit(model.classifier, width=width, num_qubits=model.program.num_qubits)
    return StateProblem(model, factors)


def _require_kind(model: Model, kind: str | None) -> None:
    if kind == "features" and not model.program.inputs:
        raise InputError(
            "the model has no `input`s or parameters, so it takes amplitudes (`inputs`). "
            "To certify features, include their encoding in the model, and leave them unbound"
        )
    if kind == "amplitudes" and model.program.inputs:
        raise InputError(
            f"the model has the unbound parameter {model.program.inputs[0]}, so it takes features "
            "(`features`), not amplitudes"
        )


def _input_qubits(model: Model, factors: States, stated: Any, *, q0_first: bool) -> Sequence[int]:
    """Return the qubit for each bit of an amplitude's index, lowest first."""
    if model.amplitude_qubits is not None:  # The model's own framework fixes the order.
        return states.checked_input_qubits(model.amplitude_qubits, model, factors)
    if stated is None:
        stated = range(amplitudes.input_qubits(factors))
    return states.checked_input_qubits(stated, model, factors)[:: -1 if q0_first else 1]


def _with_noise(model: Model, noise: Any) -> tuple[Model, Sequence[int]]:
    if noise is None:
        return model, range(model.program.num_qubits)
    from verifier_client.readers.classifiers.device_noise import under_noise

    return under_noise(model, noise)
