"""A `LocalProver`'s paid jobs. They use a server's budget and database, but no server."""

import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from prover_server.backends.base import BackendError, RemoteBackend
from prover_server.backends.ibm.backend import IbmBackend
from prover_server.jobs.database import open_database
from prover_server.jobs.inline import run_inline
from prover_server.jobs.ledger import BudgetError
from prover_server.jobs.orders import Admission, digest
from prover_server.personal import default_state, personal_settings
from shared import journal
from shared.errors import InputError
from shared.outputs import write_output

# The journal entries of this thread's innermost `series` block.
_held: ContextVar[list[journal.Entry]] = ContextVar("held")


class PaidJobs:
    """Runs paid jobs, and lists each in a journal on disk until its `series` block succeeds.

    A request that is still in the journal gets its earlier job back, and is not paid for again.
    """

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
        self._settings = personal_settings(
            state=self.folder, shot_budget=shot_budget, seconds_budget=seconds_budget
        )
        open_database(self._settings)
        if isinstance(backend, IbmBackend):
            backend = replace(
                backend,
                max_execution_seconds=self._settings.max_device_seconds,
                read_timeout=self._settings.remote_timeout,
            )
        self._backend = backend
        self._owner = secrets.token_hex(12)

    @contextmanager
    def series(self) -> Iterator[None]:
        outer, entries = _held.get(None), list[journal.Entry]()
        token = _held.set(entries)
        try:
            yield
        except BaseException as error:
            for entry in entries:
                entry.leave()
            if entries:
                journal.add_hint(error, journal.REPEAT_HINT)
            raise
        finally:
            _held.reset(token)
        if outer is not None:
            outer.extend(entries)
        else:
            for entry in entries:
                entry.remove()

    def run(self, admission: Admission, request_hash: str) -> bytes:
        """Return the job's reply. The caller must be inside `series`."""
        entry = self._take(digest(self._backend.name, self._backend.payer, request_hash))
        entries = _held.get()
        entries.append(entry)
        try:
            reply = run_inline(
                self._settings, self._backend, admission, key=entry.key, owner=self._owner
            )
        except BudgetError as error:
            entries.pop().remove()
            raise InputError(str(error)) from None
        except BackendError:
            entries.pop().remove()
            raise
        write_output(self.folder / f"{entry.key}.json", reply)
        return reply

    def _take(self, request: str) -> journal.Entry:
        (folder := self.folder / "unfinished").mkdir(exist_ok=True)
        if entry := journal.inherit(folder, request):
            print("Carrying on from an earlier call, which did not finish.", file=sys.stderr)
        while entry is None:
            # Keys sort by time, so equal requests get their jobs back in the original order.
            entry = journal.record(folder, request, f"{time.time_ns()}-{secrets.token_hex(4)}")
        return entry
