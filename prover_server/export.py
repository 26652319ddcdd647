"""The Fourier-sampling circuit, for running somewhere else."""

import io
import re
import shlex
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qasm2, qasm3, qpy, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2

from prover_server.backends.base import BackendError, compile_task, estimate_from
from prover_server.backends.devices import own_device
from prover_server.backends.limits import admit_to_device
from prover_server.backends.registry import make_backend
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError
from shared.noise import Noise
from shared.outputs import writable, write_output
from shared.progress import working
from shared.targets.loading import as_target

# Qiskit uses these gates without defining them, but the standard qelib1.inc lacks them.
_BEYOND_QELIB = {each.name for each in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if each.builtin}


@working("compiling")
def fourier_circuit(
    target: Any, backend: Any = None, *, phase_oracle: bool = False
) -> QuantumCircuit:
    """Return the measured circuit whose counts `verify` takes. Bit i is x_i, and bit n is y.

    Args:
        target: A `Target`, a target file, or a reversible circuit.
        backend: A backend's name or a `BackendV2` to compile for; by default, standard gates.
        phase_oracle: Prepare Σ(−1)^f(x)|x⟩, which has no y, so that every shot is a sample.
    """
    task = SamplingTask(as_target(target), shots=1, seed=0, phase_oracle=phase_oracle)
    device = None if backend is None else _device(backend, task)
    if device is None:
        return task.circuits(None)[0]
    admit_to_device(task, name=device.name, num_qubits=device.num_qubits or task.num_qubits)
    try:
        return compile_task(task, device)[0]
    except BackendError as error:
        raise InputError(str(error)) from None


def _device(backend: Any, task: SamplingTask) -> BackendV2 | None:
    own = own_device(backend)
    return own.backend if own else make_backend(backend, noise=Noise()).device(task)


def export_circuit(
    target: str, backend: str | None, out: str, qasm_version: int | None, *, phase_oracle: bool
) -> str:
    """Carry out `qprover circuit`, and return what it prints."""
    path = writable(out)
    suffix = path.suffix.lower()
    if suffix not in (".qasm", ".qpy"):
        raise InputError(f"--out must end in .qasm or .qpy, not {path.name!r}")
    if qasm_version and suffix != ".qasm":
        raise InputError("--qasm-version goes with a .qasm file")
    if path.resolve() in {Path(name).resolve() for name in (target, target.rpartition("#")[0])}:
        raise InputError(f"writing {path} would overwrite the target")
    circuit = fourier_circuit(target, backend, phase_oracle=phase_oracle)
    to_qasm = _to_qasm2 if qasm_version == 2 else qasm3.dumps
    write_output(path, _to_qpy(circuit) if suffix == ".qpy" else to_qasm(circuit))
    cost = estimate_from([circuit], backend="", shots=0)
    return (
        f"Wrote {path}: {cost.qubits} qubits, {cost.two_qubit_gates:,} two-qubit gates, depth "
        f"{cost.depth:,}.\nRun it, save its counts, and check them with: "
        f"qverify verify --samples counts.json --target {shlex.quote(target)}"
    )


def _to_qpy(circuit: QuantumCircuit) -> bytes:
    content = io.BytesIO()
    # The oldest version, since a provider may hold its users to an older Qiskit.
    qpy.dump(circuit, content, version=qpy.QPY_COMPATIBILITY_VERSION)
    return content.getvalue()


def _to_qasm2(circuit: QuantumCircuit) -> str:
    head, include, rest = str(qasm2.dumps(circuit)).partition('include "qelib1.inc";\n')
    missing = sorted(_BEYOND_QELIB.intersection(re.findall(r"\w+", rest)))
    return "".join([head, include, *map(_definition, missing), rest, "\n"])


def _definition(name: str) -> str:
    """Return an OpenQASM 2 `gate` statement for one of Qiskit's standard gates."""
    standard = get_standard_gate_name_mapping()[name]
    angles = [Parameter(f"angle{index}") for index in range(len(standard.params))]
    body = QuantumCircuit(standard.num_qubits)
    body.append(standard.base_class(*angles), body.qubits)
    body = transpile(body, basis_gates=["u3", "cx"], optimization_level=0)

    def call(name: str, angles: list[Any], qubits: list[Any]) -> str:
        wires = ",".join(f"q{body.find_bit(qubit).index}" for qubit in qubits)
        return f"{name}({','.join(map(str, angles))}) {wires}" if angles else f"{name} {wires}"

    steps = " ".join(f"{call(each.name, each.params, each.qubits)};" for each in body.data)
    return f"gate {call(name, angles, body.qubits)} {{ {steps} }}\n"
