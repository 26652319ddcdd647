"""A prover in the caller's own process, for notebooks and scripts."""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, cast

from prover_server.api import reading
from prover_server.backends.base import BackendError, LocalBackend, RemoteBackend
from prover_server.backends.registry import make_backend
from prover_server.jobs import orders
from prover_server.jobs.orders import Admission, Kind
from shared.display import Record
from shared.errors import InputError, NoVerdictError
from shared.noise import Noise
from shared.outputs import writable, write_output
from shared.progress import working
from shared.sampling import Sampler
from shared.targets.loading import as_target
from shared.targets.target import Target
from shared.wire.bodies import Estimate, SamplesReply

_KINDS: dict[str, Kind] = {f"/v1/{kind}": kind for kind in reading.MODELS}


class LocalProver(Record):
    """Stands in for a `Prover` in `verify`, `learn` and `certify`, with no server.

    Args:
        backend: A `BackendV2`, a function that returns one, or a name as for `--backend`.
        noise: Flips of a simulator's measured bits, such as "readout:0.05".
        behaviour: A dishonest strategy, to test a verifier.
        shot_budget, seconds_budget: All that this object may spend. A backend that is not known
            to be a local simulator needs one.
        state: The folder for a paid backend's jobs and shots, in place of the user's own.
    """

    def __init__(
        self,
        backend: Any = "aer",
        *,
        noise: str = "none",
        behaviour: str | None = None,
        shot_budget: int | None = None,
        seconds_budget: int | None = None,
        state: str | Path | None = None,
    ) -> None:
        self._backend = make_backend(backend, noise=Noise.parse(noise), behaviour=behaviour)
        self._paid = None
        if isinstance(self._backend, RemoteBackend):
            from prover_server.local_paid import PaidJobs

            self._paid = PaidJobs(
                self._backend, shot_budget=shot_budget, seconds_budget=seconds_budget, state=state
            )

    def __repr__(self) -> str:
        return f"LocalProver({self._backend.name!r}, {'paid' if self._paid else 'free'})"

    def _row(self) -> dict[str, Any]:
        return {"backend": self._backend.name, "paid": bool(self._paid), "state": self.state}

    @property
    def state(self) -> Path | None:
        """The folder that has each paid reply, as a file for `--samples` or `--counts`."""
        return self._paid.folder if self._paid else None

    @property
    def last_error(self) -> Exception | None:
        """The provider's latest exception. No message quotes it: it could hold credentials."""
        from prover_server.backends.provider import LAST_ERRORS

        return LAST_ERRORS.get(self._backend.name)

    def oracle(
        self,
        target: Any,
        *,
        seed: int | None = None,
        save: str | Path | None = None,
        phase_oracle: bool = False,
    ) -> Sampler[SamplesReply]:
        """Name the samples that `verify` or `learn` will ask for, once they know how many."""
        return Sampler(self.sample, as_target(target), seed, save, phase_oracle)

    def sample(
        self,
        target: Any,
        *,
        shots: int,
        n: int | None = None,
        seed: int | None = None,
        save: str | Path | None = None,
        phase_oracle: bool = False,
    ) -> SamplesReply:
        """Run Fourier sampling on a target or its file. `n` is the width to insist on."""
        function = as_target(target)
        if n not in (None, function.n):
            raise InputError(f"the target has {function.n} variables, but the examples have {n}")
        body = _request(function, shots, phase_oracle) | {"seed": seed}
        return SamplesReply.model_validate_json(self.run_job("/v1/samples", body, save=save))

    def estimate(self, target: Any, *, shots: int, phase_oracle: bool = False) -> Estimate:
        """Say what sampling would cost, without spending anything."""
        body = _request(as_target(target), shots, phase_oracle)
        admission, _ = self._admit("samples", body, to_run=False)
        with working("compiling"):
            return orders.estimate(self._backend, admission.order)

    def run_job(
        self, path: str, body: dict[str, Any], *, save: str | Path | None = None, **_: Any
    ) -> bytes:
        """Answer a request of the HTTP API. After an interruption, it gets the same paid job."""
        destination = None if save is None else writable(save)
        admission, request_hash = self._admit(_KINDS[path], body)
        with self.series():
            reply = self._run(admission, request_hash)
            if destination:
                write_output(destination, reply)
        return reply

    def series(self) -> AbstractContextManager[None]:
        """Group jobs. If the block fails, running it again collects those already paid for."""
        return self._paid.series() if self._paid else nullcontext()

    def _admit(
        self, kind: Kind, body: dict[str, Any], *, to_run: bool = True
    ) -> tuple[Admission, str]:
        content = json.dumps(body, default=lambda number: number.item())  # NumPy's numbers.
        return reading.admit(self._backend, reading.Body(kind, content.encode(), {}), to_run=to_run)

    def _run(self, admission: Admission, request_hash: str) -> bytes:
        try:
            if self._paid:
                return self._paid.run(admission, request_hash)
            with working("simulating"):
                return orders.simulate(cast(LocalBackend, self._backend), admission.order)
        except BackendError as error:
            raise NoVerdictError(str(error)) from error.__cause__


def _request(target: Target, shots: int, phase_oracle: bool) -> dict[str, Any]:
    return {"target": target.to_json(), "shots": shots, "phase_oracle": phase_oracle or None}
