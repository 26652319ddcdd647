"""The limits of each kind of backend. A *step* is roughly one update of one amplitude."""

import math

from prover_server.circuits.costs import DeviceCost
from prover_server.tasks.base import Task
from shared.errors import InputError

MAX_STEPS = 10**10  # Keeps a job well within its default time-out.
MAX_STATEVECTOR_QUBITS = 24  # 256 MB a copy.
MAX_FAKE_SHOTS = 1_000_000  # Qiskit's Sampler makes a Python string of every shot.

_STEPS_PER_GATE = 100  # The overhead of one gate, however few the qubits.
_STEPS_PER_DEVICE_CIRCUIT = 5_000_000  # The overhead of scheduling and running one circuit.
# About one shot in this many meets an error at a given rotation.
_SHOTS_PER_ERROR = 400


def admit_to_simulator(task: Task, *, name: str) -> None:
    # The message omits the task's own cost, which would reveal something of a secret oracle.
    if task.ideal_steps() > MAX_STEPS:
        raise InputError(
            f"the request is past {name}'s limit on simulation cost ({MAX_STEPS:.0e} steps): "
            "ask for fewer shots"
        )


def admit_to_device(task: Task, *, name: str, num_qubits: int) -> None:
    if task.num_qubits > num_qubits:
        raise InputError(
            f"the request needs {task.num_qubits} qubits, past the limit of {num_qubits} on {name}"
        )
    task.device_cost()  # This refuses a circuit that is too large to compile.


def admit_to_noisy_simulation(task: Task, *, name: str) -> None:
    """Refuse what a fake device can compile, but could not simulate."""
    if (shots := sum(task.shot_counts)) > MAX_FAKE_SHOTS:
        raise InputError(f"{shots:,} shots are past the limit of {MAX_FAKE_SHOTS:,} on {name}")
    _, rotations, _ = cost = task.device_cost()
    # Each distinct pattern of errors is simulated once. There are no more patterns than shots with
    # an error, and in a short circuit the same ones soon recur.
    patterns = sum(
        1 + min(shots, shots * rotations / _SHOTS_PER_ERROR, rotations * math.sqrt(shots))
        for shots in task.shot_counts
    )
    overhead = len(task.shot_counts) * _STEPS_PER_DEVICE_CIRCUIT
    if overhead + noisy_steps(cost, patterns=patterns) > MAX_STEPS:
        raise InputError(cannot_simulate(name))


def noisy_steps(cost: DeviceCost, *, patterns: float) -> float:
    """The Clifford gates are simulated once, and the rotations once for each pattern of errors."""
    if cost.qubits > MAX_STATEVECTOR_QUBITS:
        return math.inf
    return (cost.gates + patterns * cost.rotations) * (_STEPS_PER_GATE + float(1 << cost.qubits))


def cannot_simulate(name: str) -> str:
    return (
        f"{name} cannot simulate this circuit with its noise, which is past the limit on "
        f"simulation cost ({MAX_STEPS:.0e} steps, on {MAX_STATEVECTOR_QUBITS} entangled qubits). "
        "Its estimate still works. Ask for fewer shots, use a smaller circuit, or use the "
        "backend aer"
    )
