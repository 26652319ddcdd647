"""The idempotency key of each request, and the hint that tells a user how to collect its job.

A prover answers a repeated key with the job that it already has. So keeping a request's key until
its reply has arrived is what prevents paying twice.
"""

import hashlib
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count

from shared import journal
from shared.state import state_folder

# A read-only or missing home folder must not stop a job: its key is then only shown.
_NO_FOLDER = (OSError, RuntimeError)
_folder = partial(state_folder, "unfinished")


@dataclass
class Ticket:
    """A request's hash and key. If it is `inherited`, an earlier run may have started the job."""

    request: str
    key: str
    inherited: bool
    entry: journal.Entry | None
    is_left_on_disk: bool = False


class Keys:
    """A run's n-th new request has the key `NAME-n`, unless it inherits one from the journal.

    Args:
        scope: The prover and the token. Equal requests in other scopes are different jobs.
        fresh: Discard what the journal holds for a request.
        lasting: Whether the jobs outlast this process. If not, the journal is not used.
    """

    def __init__(self, scope: str, *, fresh: bool, lasting: bool) -> None:
        self._lasting = lasting
        self._scope = scope
        self._fresh = fresh
        self._name = secrets.token_hex(12)
        self._is_named = False
        self._numbers = count(1)
        self._unfinished: dict[str, Ticket] = {}
        self._used: list[str] = []
        self.all_on_disk = True

    @property
    def name(self) -> str:
        return self._replaying_name() or self._name

    def set_name(self, name: str) -> None:
        """Take this run's keys from the caller, and none from the journal."""
        self._name, self._is_named = name, True

    @property
    def hint(self) -> str:
        hint = "To get this job without paying again, repeat the request"
        if (name := self._replaying_name()) is None:
            return hint
        where = ". From another machine, give" if self.all_on_disk else " with"
        return f"{hint}{where} its key: `resume='{name}'`"

    def take(self, path: str, content: bytes) -> Ticket:
        """Return a request's key, after writing it to disk."""
        request = hashlib.sha256(f"{self._scope}\n{path}\n".encode() + content).hexdigest()
        ticket = self._take_back(request) or self._issue(request)
        if self._lasting and ticket.entry is None:
            try:
                ticket.entry = journal.record(_folder(), request, ticket.key)
            except _NO_FOLDER:
                self.all_on_disk = False
        return ticket

    def keep(self, ticket: Ticket) -> None:
        """Leave a job for the same request to collect, in this run or a later one."""
        self._unfinished[ticket.request] = ticket
        if ticket.entry:
            ticket.entry.leave()
            ticket.is_left_on_disk = True
        ticket.entry, ticket.inherited = None, True

    def put_back(self, ticket: Ticket) -> None:
        """Note that a request started nothing. If it is made again, it has the same key."""
        self.forget(ticket)
        self._unfinished[ticket.request] = ticket

    def forget(self, ticket: Ticket) -> None:
        if ticket.entry:
            with suppress(OSError):
                ticket.entry.remove()
        ticket.entry = None

    def _take_back(self, request: str) -> Ticket | None:
        """Return this run's own unfinished job, unless another run has taken its entry since."""
        ticket = self._unfinished.pop(request, None)
        if ticket and ticket.is_left_on_disk and not self._is_named:
            with suppress(*_NO_FOLDER):
                ticket.entry = journal.inherit(_folder(), request, ticket.key)
                return ticket if ticket.entry else None
        return ticket

    def _issue(self, request: str) -> Ticket:
        entry = None
        if self._lasting and not self._is_named:
            with suppress(*_NO_FOLDER):
                while (entry := journal.inherit(_folder(), request)) and self._fresh:
                    entry.remove()
        key = entry.key if entry else f"{self._name}-{next(self._numbers)}"
        self._used.append(key)
        return Ticket(request, key, entry is not None, entry)

    def _replaying_name(self) -> str | None:
        """Return the name under which another run would use the same keys in the same order."""
        name = self._used[0].rpartition("-")[0] if self._used else self._name
        in_order = all(key == f"{name}-{number}" for number, key in enumerate(self._used, 1))
        return name if in_order else None
