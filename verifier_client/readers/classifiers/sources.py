"""Which kind of model a file or an object is."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shared.classifiers.model import parse_model
from shared.errors import InputError
from shared.qasm.parser import Program
from verifier_client.readers.classifiers.class_maps import with_classes
from verifier_client.readers.classifiers.model import Model, matrix_instruction
from verifier_client.readers.files import is_numpy_file, load_array, naming, open_text


def load_model(
    model: Any, *, weights: Any, classes: Any, q0_first: bool, num_columns: Callable[[], int]
) -> Model:
    """`num_columns` gives the width of the inputs, which only a QNode needs to be told."""
    if isinstance(model, os.PathLike) or (isinstance(model, str) and ";" not in model):
        with naming(Path(model)):
            content = _read(Path(model))
            return _convert(content, weights, classes, q0_first, num_columns)
    return _convert(model, weights, classes, q0_first, num_columns)


def _convert(
    model: Any, weights: Any, classes: Any, q0_first: bool, num_columns: Callable[[], int]
) -> Model:
    kinds = {
        kind.__name__ for kind in type(model.func if isinstance(model, partial) else model).__mro__
    }
    if "QNode" in kinds:
        from verifier_client.readers.classifiers.qnodes import from_qnode

        return from_qnode(model, weights=weights, classes=classes, num_columns=num_columns())
    if kinds & {"QuantumCircuit", "NeuralNetwork", "TrainableModel"}:
        from verifier_client.readers.classifiers.qiskit_models import from_circuit, from_network

        convert = from_circuit if "QuantumCircuit" in kinds else from_network
        return convert(model, weights=weights, classes=classes, q0_first=q0_first)
    if weights is not None:
        raise InputError("`weights` go with a QuantumCircuit, a network or a QNode")
    if isinstance(model, str):
        return with_classes(parse_model(model), classes, q0_first=q0_first, text=model)
    if kinds & {"ndarray", "Operator", "Kraus"}:
        return with_classes(_one_gate(model, q0_first=q0_first), classes, q0_first=q0_first)
    raise InputError(
        f"a {type(model).__name__} cannot be converted to a circuit. A model is OpenQASM, a "
        "QuantumCircuit, a unitary or Kraus operators, a VQC, NeuralNetworkClassifier, SamplerQNN "
        "or EstimatorQNN, or a QNode, with no classical layers around it"
    )


def _one_gate(model: Any, *, q0_first: bool) -> Program:
    is_plain = isinstance(model, np.ndarray)
    matrices = np.asarray(model if is_plain else model.data)
    num_qubits = max(1, matrices.shape[-1].bit_length() - 1) if matrices.ndim else 1
    qubits = range(num_qubits)[:: -1 if q0_first and is_plain else 1]
    return Program(num_qubits, instructions=[matrix_instruction(matrices, qubits)])


def _read(path: Path) -> Any:
    if is_numpy_file(path):
        return load_array(path)
    if path.suffix.lower() != ".qpy":
        with open_text(path) as file:
            return file.read()
    from qiskit import qpy

    with path.open("rb") as binary:
        try:
            [circuit] = qpy.load(binary)
        except Exception as error:  # A damaged file fails in struct, or in any part of Qiskit.
            raise InputError(f"it is not a QPY file of one circuit ({error})") from None
    return circuit
