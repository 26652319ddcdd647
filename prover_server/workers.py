"""Processes for work that may crash or overrun. Each is killed alone, and with its server."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import psutil

from prover_server.backends.base import Backend, BackendError
from prover_server.logs import log_exception
from prover_server.turns import Turns
from shared.errors import QverifyError

T = TypeVar("T")
A = TypeVar("A")

_SPAWN = multiprocessing.get_context("spawn")  # A fork hangs once Aer or the transpiler has run.
_CHECK_SECONDS = 0.25
_MEMORY_CHECK_SECONDS = 0.02  # A process fills at most some tens of megabytes in this time.


class AbandonedError(Exception):
    """The caller no longer wants the answer."""


class Worker:
    """One process, started when first needed and again after it dies."""

    def __init__(self, backend: Backend, setup: Callable[[], None], max_megabytes: float) -> None:
        self._arguments = (backend, setup)
        self._max_megabytes = max_megabytes
        self._process: multiprocessing.process.BaseProcess | None = None

    def start(self, *, warm: bool = False) -> None:
        self._pipe, theirs = _SPAWN.Pipe()
        self._process = _SPAWN.Process(
            target=_serve, args=(theirs, *self._arguments, warm), daemon=True
        )
        self._process.start()
        self._usage = psutil.Process(self._process.pid)
        theirs.close()

    def call(
        self,
        function: Callable[[Any, A], T],
        argument: A,
        *,
        timeout: float,
        wanted: Callable[[], bool] = lambda: True,
    ) -> T:
        """Return `function(backend, argument)`, for as long as the answer is `wanted`."""
        if self._process is None or not self._process.is_alive():
            self.start()
        try:
            self._pipe.send((function, argument))
            self._wait(timeout, wanted)
            answer: T | QverifyError = self._pipe.recv()
        except BaseException as error:
            self.kill()
            if isinstance(error, EOFError | OSError | psutil.NoSuchProcess):
                raise BackendError("the worker process crashed, or ran out of memory") from None
            raise
        if isinstance(answer, QverifyError):
            raise answer
        return answer

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.join()

    def _wait(self, timeout: float, wanted: Callable[[], bool]) -> None:
        """Memory is watched, since the system's limits count what threads reserve and never use."""
        started = asked = time.monotonic()
        while not self._pipe.poll(_MEMORY_CHECK_SECONDS):
            if self._usage.memory_info().rss > 1e6 * self._max_megabytes:
                raise BackendError(
                    f"the work took more than {self._max_megabytes:,g} MB of memory, the limit"
                )
            if (now := time.monotonic()) > started + timeout:
                raise BackendError(f"the work took more than {timeout:g} s, the limit")
            if now > asked + _CHECK_SECONDS:
                asked = now
                if not wanted():
                    raise AbandonedError


class Pool:
    def __init__(
        self,
        size: int,
        backend: Backend,
        setup: Callable[[], None],
        max_megabytes: float = math.inf,
    ) -> None:
        self.turns = Turns(size)
        # Last in, first out: a light load keeps to one warm process, and the rest never start.
        self._idle = [Worker(backend, setup, max_megabytes) for _ in range(size)]

    @contextmanager
    def worker(self, owner: str = "") -> Iterator[Worker]:
        with self.turns.take(owner):
            worker = self._idle.pop()
            try:
                yield worker
            finally:
                self._idle.append(worker)


def _serve(pipe: Connection, backend: Backend, setup: Callable[[], None], warm: bool) -> None:
    # Ctrl-C and service managers signal the whole group, but the server decides when work ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    setup()
    if warm:
        backend.warm_up()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_answer(backend, *pipe.recv()))


def _answer(backend: Backend, function: Callable[[Backend, Any], object], argument: Any) -> object:
    try:
        return function(backend, argument)
    except QverifyError as error:
        return error
    except Exception as error:
        log_exception("worker failed")
        return BackendError(f"internal error ({type(error).__name__}): see the prover's log")


def _exit_with_server() -> None:
    """The server holds the far end of the sentinel, a pipe that closes however it dies."""
    if (server := multiprocessing.parent_process()) is None:
        return
    if sys.platform == "linux":
        import fcntl

        # Aer holds the GIL while it simulates, which would keep the wait below from ending.
        fcntl.fcntl(server.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(server.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(server.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    wait([server.sentinel])
    os._exit(1)
