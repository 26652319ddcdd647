"""Which of IBM's devices takes a job: the least busy of those that bill least for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from qiskit.providers import BackendV2

from prover_server.backends.base import BackendError
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.ibm.sampler import LOADING_SECONDS, repetition_delay
from prover_server.backends.ibm.service import Service, is_outage
from prover_server.backends.ibm.transport import Calls, watching
from prover_server.tasks.base import Task

T = TypeVar("T")

# A device with a shorter queue may cost up to 25% more than the cheapest.
_TOLERATED_COST = 1.25
# Heron's delay between shots, the shortest in service. A device that does not answer is assumed to
# have it, since it might be the cheapest.
_SHORTEST_DELAY = 250e-6


@dataclass(frozen=True)
class _Candidate:
    device: BackendV2
    seconds: float
    is_operational: bool
    is_paused: bool
    queue_length: int


def on_best_device(service: Service, name: str, task: Task, use: Callable[[BackendV2], T]) -> T:
    """Return `use(device)` for the best device. On a `BackendError`, try the next best.

    If a much cheaper device did not answer, report the outage instead of paying for a dear one.
    """
    shots = Packing.cheapest(task.shot_counts).billed_shots
    with watching() as calls:
        candidates = _candidates(service, name, task.num_qubits, shots)
        unanswered_costs = [LOADING_SECONDS + shots * _SHORTEST_DELAY] if _outage(calls) else []
        refusals = []
        while candidates:
            working = [each for each in candidates if each.is_operational] or candidates
            most = _TOLERATED_COST * min([each.seconds for each in working] + unanswered_costs)
            if not (cheap := [each for each in working if each.seconds <= most]):
                break
            # IBM queues jobs for a device that is paused, so one of those is a last resort.
            best = min(cheap, key=lambda each: (each.is_paused, each.queue_length))
            candidates.remove(best)
            try:
                _load(best.device)
                return use(best.device)
            except BackendError as refusal:
                refusals.append(refusal)
            except Exception as error:
                if not is_outage(error):
                    raise
                unanswered_costs.append(best.seconds)
        if outage := _outage(calls):
            raise outage
    missing = f"the prover's IBM instance has no device {name!r} of {task.num_qubits} qubits"
    raise refusals[0] if refusals else BackendError(missing)


def _candidates(service: Service, name: str, num_qubits: int, shots: int) -> list[_Candidate]:
    candidates = []
    for device in service.backends(None if name == "ibm" else name, min_num_qubits=num_qubits):
        try:
            status = device.status()
        except Exception:
            continue  # An outage is recorded in `Calls.failures`, which the caller checks.
        seconds = LOADING_SECONDS + shots * (repetition_delay(device) or _SHORTEST_DELAY)
        is_paused = status.status_msg != "active"
        candidates.append(
            _Candidate(device, seconds, status.operational, is_paused, status.pending_jobs)
        )
    return candidates


def _load(device: BackendV2) -> None:
    try:
        _ = device.target
    except Exception as error:
        if is_outage(error):
            raise
        # For example, the client fails on a device whose qubit 0 is faulty.
        raise BackendError(
            f"IBM's client cannot load {device.name} ({type(error).__name__}): use another device"
        ) from None


def _outage(calls: Calls) -> Exception | None:
    return next(filter(is_outage, calls.failures), None)
