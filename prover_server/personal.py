"""The settings of a prover whose one user is its operator: a private one, or a `LocalProver`."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prover_server.backends.base import Backend
from prover_server.jobs.database import open_database
from prover_server.jobs.ledger import Allowance
from prover_server.jobs.store import Store
from prover_server.settings import Settings
from shared.errors import InputError
from shared.state import state_folder
from shared.wire.faults import describe_faults

# The environment may tune a personal prover's limits, but not its address, access, backend or
# budget.
_NEVER_FROM_ENVIRONMENT = (
    "database host tls_cert tls_key token oracles backend noise behaviour "
    "shot_budget seconds_budget"
)


def personal_settings(**given: Any) -> Settings:
    fields = Settings.model_fields
    defaults = {key: fields[key].default for key in _NEVER_FROM_ENVIRONMENT.split()}
    try:
        return Settings(**defaults | given)
    except ValidationError as error:
        raise InputError(describe_faults(error)) from None


def default_state(kind: str, backend: Backend) -> Path:
    return state_folder(kind, re.sub(r"[^\w-]", "_", backend.name)[:100])


@contextmanager
def open_store(settings: Settings, backend: Backend) -> Iterator[Store]:
    database = open_database(settings)
    try:
        yield Store(database, Allowance.of(settings, backend))
    finally:
        database.engine.dispose()


def from_now_on(settings: Settings, store: Store) -> Settings:
    """Add past spending to the budgets, since the database counts from its first job."""
    balance = store.balance()
    # Leave out unsent jobs: they may yet be refunded, and that must not enlarge this budget.
    unsent = sum(job.billed_shots for job in store.unfinished() if job.claimed_at is None)
    shots = max(0, balance.shots - unsent)
    spent = {"shot_budget": shots, "seconds_budget": math.floor(balance.spent_seconds)}
    given = {name: getattr(settings, name) for name in spent}
    return settings.model_copy(
        update={name: budget + spent[name] for name, budget in given.items() if budget is not None}
    )
