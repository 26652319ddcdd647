"""What a backend needs to know of a job, whichever kind it is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from prover_server.circuits.costs import DeviceCost
from shared.bits import Rows
from shared.noise import Noise

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2

Layout = dict[str, Any]


class Task(Protocol):
    """A validated request. It is picklable, and its request, seed and layout rebuild it exactly.

    Its outcomes are one `Rows` for each circuit: a row a shot, bit i being classical bit i.
    """

    @property
    def seed(self) -> int:
        """The root of all of the job's randomness; hash it with `derive_seed` before use."""

    @property
    def num_qubits(self) -> int: ...

    @property
    def measured_bits(self) -> list[int]:
        """The classical bits that each circuit writes, in order. Any others stay 0."""

    @property
    def shot_counts(self) -> list[int]:
        """The shots of each circuit, found without building any."""

    @property
    def layout(self) -> Layout | None:
        """The random choices, as JSON, that say which circuit belongs to which input and noise.

        It is stored with the job, since another version of NumPy may draw differently from the
        seed.
        """

    def device_cost(self) -> DeviceCost:
        """Forecast a circuit's size on a device. Raise `InputError` if it is too large to build."""

    def ideal_steps(self) -> float:
        """Forecast a noiseless simulation's cost. Raise `InputError` if there can be none."""

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        """Build measured circuits: ISA circuits for a device, or else ones that Aer can run."""

    def exact_outcomes(self) -> list[Rows]:
        """Draw from the known distribution without running a circuit."""

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]: ...

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        """Return the reply's fields, apart from its provenance."""
