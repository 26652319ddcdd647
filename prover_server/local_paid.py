"""A `LocalProver`'s paid jobs: a server's budget, claim and database, in the calling thread."""

from itertools import count
from pathlib import Path

from prover_server.backends.base import BackendError, RemoteBackend
from prover_server.jobs.inline import run_inline
from prover_server.jobs.ledger import BudgetError
from prover_server.jobs.orders import Admission, digest
from prover_server.personal import default_state, from_now_on, open_store, personal_settings
from shared.errors import InputError
from shared.outputs import write_output


class PaidJobs:
    """Each job that ends leaves a file. So a request with none is unfinished, and is collected."""

    def __init__(
        self,
        backend: RemoteBackend,
        *,
        shot_budget: int | None,
        seconds_budget: int | None,
        state: str | Path | None,
    ) -> None:
        if shot_budget is None and seconds_budget is None:
            raise InputError(
                f"{backend.name} is not known to be a local simulator, so it counts as paid: "
                "give `shot_budget`, the most shots that it may run"
            )
        self.folder = default_state("local", backend) if state is None else Path(state).absolute()
        settings = personal_settings(
            state=self.folder, shot_budget=shot_budget, seconds_budget=seconds_budget
        )
        with open_store(settings, backend) as store:
            self._settings = from_now_on(settings, store)
        self._backend = backend

    def run(self, admission: Admission, request_hash: str) -> bytes:
        request = digest(self._backend.name, self._backend.payer, request_hash)[:16]
        names = (f"{request}-{number}" for number in count(1))
        key = next(name for name in names if not any(self.folder.glob(f"{name}.*")))
        try:
            reply = run_inline(self._settings, self._backend, admission, key)
        except BudgetError as error:
            raise InputError(str(error)) from None
        except BackendError as error:
            write_output(self.folder / f"{key}.failed", f"{error}\n")
            raise
        write_output(self.folder / f"{key}.json", reply)
        return reply
