"""Calls into a worker process, whose failures are reworded so that a job's owner may read them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from prover_server.backends.base import BackendError
from prover_server.logs import log_exception
from shared.errors import QverifyError
from shared.workers import Worker, WorkerError

T = TypeVar("T")
A = TypeVar("A")


def call_in(worker: Worker, function: Callable[[Any, A], T], argument: A, **limits: Any) -> T:
    """Return `function(backend, argument)`. The limits are those of `Worker.call`."""
    try:
        return worker.call(partial(_hiding_bugs, function), argument, **limits)
    except WorkerError as error:
        raise BackendError(str(error)) from None


def _hiding_bugs(function: Callable[..., T], *arguments: Any) -> T:
    """An unexpected exception's message could quote a secret target, or a credential."""
    try:
        return function(*arguments)
    except QverifyError:
        raise
    except Exception as error:
        log_exception("worker failed")
        raise BackendError(
            f"internal error ({type(error).__name__}): see the prover's log"
        ) from None
