"""A model under a backend's noise, or an Aer `NoiseModel`: a channel after each of its gates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from qiskit.providers import BackendV2
from qiskit_aer.noise import NoiseModel

from shared.classifiers.classes import ObservableClasses
from shared.errors import InputError
from shared.qasm.gates import Instruction
from verifier_client.readers.classifiers.model import Model
from verifier_client.readers.classifiers.qiskit_circuits import kraus_operators, transpiled


def under_noise(model: Model, noise: Any) -> tuple[Model, list[int]]:
    """Return the noisy model, and where each of the given model's qubits now starts."""
    if isinstance(noise, str):
        noise = _snapshot(noise)
    if isinstance(noise, BackendV2):
        # A higher level would drop the diagonal gates before an observable's qubits.
        program, starts = transpiled(model.program, backend=noise, optimization_level=1)
        noise = getattr(noise.options, "noise_model", None) or NoiseModel.from_backend(noise)
    elif isinstance(noise, NoiseModel):
        basis = sorted({*noise.basis_gates, "if_else"} - {"kraus", "delay"})
        program, starts = transpiled(model.program, basis_gates=basis, optimization_level=0)
    else:
        raise InputError(f"noise must be a BackendV2 or a NoiseModel, not a {type(noise).__name__}")
    # Observables outside the computational basis are not measured, and so not misread.
    is_observed = isinstance(model.classes, ObservableClasses) and any(model.classes.diagonals)
    exempt = set(model.class_bits if is_observed else ())
    error_of = cache(lambda name, qubits: _error(noise, name, qubits))
    program.instructions = [
        noisy
        for each in program.instructions
        for noisy in ([each] if exempt & {*each.clbits} else _with_errors(each, noise, error_of))
    ]
    if all(each.matrices is None for each in program.instructions):
        raise InputError("the noise has no error for any gate or measurement of the model")
    return replace(model, program=program, text=None), starts


def _snapshot(name: str) -> Any:
    from qiskit_ibm_runtime import fake_provider

    for kind in vars(fake_provider).values():
        if getattr(kind, "backend_name", None) == name:
            return kind()
    raise InputError(f"{name[:40]!r} is not one of Qiskit's fake devices, such as fake_nairobi")


def _with_errors(
    instruction: Instruction, noise: Any, error_of: Callable[..., Any]
) -> Iterator[Instruction]:
    kraus = error_of(instruction.name, instruction.qubits)
    channel = Instruction(
        "matrices", instruction.qubits, condition=instruction.condition, matrices=kraus
    )
    errors = [] if kraus is None else [channel]
    if instruction.name != "measure":
        yield from [instruction, *errors]
        return
    readout = noise._local_readout_errors.get(instruction.qubits, noise._default_readout_error)
    if readout is not None:
        # Operator 2i + j takes the true bit i to the recorded bit j.
        sizes = np.sqrt(readout.probabilities).reshape(4, 1, 1)
        flips = sizes * np.eye(4, dtype=complex).reshape(4, 2, 2).mT
        instruction = instruction._replace(matrices=flips)
    yield from [*errors, instruction]


def _error(noise: Any, name: str, qubits: tuple[int, ...]) -> Any:
    """`NoiseModel` has no public way to look up an error."""
    local = noise._local_quantum_errors.get(name, {})
    error = local.get(qubits, noise._default_quantum_errors.get(name))
    return None if error is None else kraus_operators(error.to_quantumchannel())
