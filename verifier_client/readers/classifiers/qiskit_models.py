"""Qiskit's circuits, and Qiskit Machine Learning's networks, known by their attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shared.classifiers.classes import Label
from shared.errors import InputError
from shared.qasm.parser import Program
from verifier_client.readers.classifiers.class_maps import outcome_map, pauli_sum, with_classes
from verifier_client.readers.classifiers.model import Model, measure_into_new_register
from verifier_client.readers.classifiers.observables import observing
from verifier_client.readers.classifiers.qiskit_circuits import circuit_program
from verifier_client.readers.files import as_array


def from_circuit(circuit: Any, *, weights: Any, classes: Any, q0_first: bool) -> Model:
    """The parameters that `weights` leaves unbound are the features, in the circuit's order."""
    if not isinstance(weights, Mapping | None):
        raise InputError("a circuit's weights must be a dict by parameter: the rest are features")
    by_name = {each.name: each for each in circuit.parameters}
    values: dict[Any, float] = {}
    for key, value in (weights or {}).items():
        is_vector = hasattr(key, "params")
        keys = list(key) if is_vector else [by_name.get(key, key)]
        values |= _bound(keys, value if is_vector else [value])
    if unknown := [each for each in values if each not in circuit.parameters]:
        raise InputError(f"the weights have {unknown[0]}, which is no parameter of the circuit")
    features = [each for each in circuit.parameters if each not in values]
    program, amplitude_qubits = _program(circuit, features, values)
    places = circuit.layout.initial_index_layout(filter_ancillas=True) if circuit.layout else []
    program.has_physical_qubits = places != list(range(len(places)))
    model = with_classes(program, classes, q0_first=q0_first)
    return replace(model, amplitude_qubits=amplitude_qubits)


def from_network(model: Any, *, weights: Any, classes: Any, q0_first: bool) -> Model:
    """Take a `SamplerQNN` or an `EstimatorQNN`, or a classifier around one, such as `VQC`."""
    network = getattr(model, "neural_network", model)
    if not hasattr(network, "input_params"):
        raise InputError(
            f"a {type(network).__name__} has no circuit: use a SamplerQNN or EstimatorQNN"
        )
    if network is not model and not hasattr(model, "num_classes"):
        raise InputError(f"a {type(model).__name__} is not a classifier")
    if weights is None and network.weight_params:
        weights = _fitted_weights(model)
    values = _bound(network.weight_params, [] if weights is None else weights)
    circuit = network.circuit
    program, amplitude_qubits = _program(circuit, network.input_params, values)
    if classes is not None:
        found = with_classes(program, classes, q0_first=q0_first)
    elif hasattr(network, "observables"):
        sums = [pauli_sum(each, program.num_qubits) or [] for each in network.observables]
        found = observing(program, sums, _class_names(model, len(sums)))
    else:
        found = _sampled(program, network, _class_names(model, network.output_shape[0]))
    return replace(found, amplitude_qubits=amplitude_qubits)


def _fitted_weights(model: Any) -> Any:
    if not hasattr(model, "neural_network"):
        raise InputError(f"a {type(model).__name__} holds no trained weights: pass weights=")
    try:
        return model.weights
    except Exception:  # QiskitMachineLearningError, which is not imported here.
        raise InputError(f"the {type(model).__name__} has not been fitted yet") from None


def _bound(parameters: Sequence[Any], values: Any) -> dict[Any, float]:
    array = as_array(values).ravel()
    if (
        array.dtype.kind not in "iuf"
        or len(array) != len(parameters)
        or not np.isfinite(array).all()
    ):
        raise InputError(f"the weights must be {len(parameters):,} real numbers")
    return dict(zip(parameters, array.astype(float).tolist(), strict=True))


def _program(
    circuit: Any, features: Sequence[Any], weights: Mapping[Any, float]
) -> tuple[Program, list[int] | None]:
    """`raw_feature_vector` makes the features the amplitudes of its qubits."""
    first = circuit.data[0] if circuit.data else None
    if first is None or first.name != "ParameterizedInitialize" or first.params != [*features]:
        return circuit_program(circuit, features, weights), None
    rest = circuit.copy()
    del rest.data[0]
    return circuit_program(rest, [], weights), [circuit.find_bit(q).index for q in first.qubits]


def _sampled(program: Program, network: Any, names: Sequence[Label]) -> Model:
    """Read the bits that `SamplerQNN` hands to its `interpret`."""
    if len(network.output_shape) > 1:
        raise InputError("the network's interpret gives tuples: a class must be one number")
    if not program.num_clbits:
        measure_into_new_register(program, range(program.num_qubits))
    clbits = list(program.classical_registers.get("meas", range(program.num_clbits)))
    if layout := network.circuit.layout:
        places = layout.final_index_layout(filter_ancillas=True)
        if max(places) >= len(clbits):
            raise InputError(
                "the network was transpiled after it was measured, so it reads its bits from the "
                "wrong places: build it with no pass manager, and pass the same weights"
            )
        clbits = [clbits[place] for place in places]
    elif len(clbits) > program.num_qubits:
        raise InputError("the network has more bits than qubits, and so drops some of its shots")
    needed, classes = outcome_map(network.interpret, len(clbits), q0_first=False, names=names)
    return Model(program, [clbits[place] for place in needed], classes)


def _class_names(model: Any, count: int) -> Sequence[Label]:
    """A classifier that was fitted on names, or on numbers, predicts those."""
    encoder = getattr(model, "_target_encoder", None)
    names = getattr(encoder, "categories_", [getattr(encoder, "classes_", ())])[0]
    return list(np.asarray(names).tolist()) if len(names) == count else range(count)
