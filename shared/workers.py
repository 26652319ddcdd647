"""Worker processes, for the prover's jobs and for the runs of a campaign.

A worker can be killed without harming the others, and it dies with its parent, however that ends.
"""

import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Self, TypeVar

from shared.errors import QverifyError
from shared.turns import Turns

T = TypeVar("T")
Name = TypeVar("Name")

# Allocations between garbage collections. At Python's 700, they slow Qiskit's import by a quarter.
GC_THRESHOLD = 50_000

_SPAWN = multiprocessing.get_context("spawn")  # A fork hangs once Aer or the transpiler has run.
_LIMIT_CHECK_SECONDS = 0.02  # A process fills at most some tens of megabytes in this time.
_WANTED_CHECK_SECONDS = 0.25  # Longer, since this check may query a database.
_QUEUED_PER_WORKER = 32  # So that one slow call does not leave the other workers idle.


class WorkerError(QverifyError):
    """The worker crashed, or was killed for passing a limit."""


class AbandonedError(Exception):
    """The caller no longer wants the answer."""


class Worker:
    """One process, started when first needed and again after it dies. `Pool` has the arguments."""

    def __init__(
        self, common: tuple[Any, ...], setup: Callable[[], object] | None, max_megabytes: float
    ) -> None:
        self._common = common
        self._setup = setup
        self._max_megabytes = max_megabytes
        self._process: multiprocessing.process.BaseProcess | None = None

    def start(self, warm_up: Callable[..., object] | None = None) -> None:
        """Return at once. The new process calls `warm_up(*common)` before any other work."""
        self._pipe, theirs = _SPAWN.Pipe()
        process = _SPAWN.Process(target=_serve, args=(theirs, self._common, self._setup, warm_up))
        process.start()
        self._process, self._pid = process, process.pid
        theirs.close()

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        timeout: float = math.inf,
        wanted: Callable[[], bool] = lambda: True,
    ) -> T:
        """Return or raise what `function(*common, *arguments)` does. It is never run twice.

        The process is killed if it passes a limit, or once `wanted()` is false.
        """
        if self._process is None or not self._process.is_alive():
            self.start()
        try:
            self._pipe.send((function, arguments))
            self._wait(timeout, wanted)
            error, answer = self._pipe.recv()
        except BaseException as fault:
            self.kill()
            if isinstance(fault, EOFError | OSError):
                raise WorkerError("the worker process crashed, or ran out of memory") from None
            raise
        if error is not None:
            raise error
        return answer  # type: ignore[no-any-return]

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.join()

    def _wait(self, timeout: float, wanted: Callable[[], bool]) -> None:
        started = asked = time.monotonic()
        while not self._pipe.poll(_LIMIT_CHECK_SECONDS):
            if self._max_megabytes < math.inf and self._megabytes() > self._max_megabytes:
                raise WorkerError(
                    f"the work took more than {self._max_megabytes:,g} MB of memory, the limit"
                )
            if (now := time.monotonic()) > started + timeout:
                raise WorkerError(f"the work took more than {timeout:g} s, the limit")
            if now > asked + _WANTED_CHECK_SECONDS:
                asked = now
                if not wanted():
                    raise AbandonedError

    def _megabytes(self) -> float:
        """Return the memory in use. An rlimit would also count what threads merely reserve."""
        import psutil  # The plain install lacks it, and sets no limit on memory.

        with suppress(psutil.NoSuchProcess):
            return float(psutil.Process(self._pid).memory_info().rss / 1e6)
        return 0


class Pool:
    """Leaving its `with` block kills every worker.

    Args:
        common: The first arguments of every call. Each process is sent them only once.
        setup: Called first in each new process.
        max_megabytes: The most memory that one worker may use.
    """

    def __init__(
        self,
        size: int,
        *common: Any,
        setup: Callable[[], object] | None = None,
        max_megabytes: float = math.inf,
    ) -> None:
        self.size = size
        self.turns = Turns(size)
        self._workers = [Worker(common, setup, max_megabytes) for _ in range(size)]
        # A stack, so that a light load reuses one warm process and the others never start.
        self._idle = self._workers.copy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.kill()

    @contextmanager
    def worker(self, owner: str = "") -> Iterator[Worker]:
        """Wait for a free worker. Owners take turns, however many calls each has waiting."""
        with self.turns.take(owner):
            worker = self._idle.pop()
            try:
                yield worker
            finally:
                self._idle.append(worker)

    @contextmanager
    def in_order(
        self, calls: Iterable[tuple[Name, Callable[..., T]]]
    ) -> Iterator[Iterator[tuple[Name, T]]]:
        """Give each call's name and result, in the order of the calls whichever ends first.

        Leaving the block early stops the calls that are running, and starts no others.
        """
        has_left = threading.Event()

        def run(function: Callable[..., T]) -> T:
            with self.worker() as worker:
                return worker.call(function, wanted=lambda: not has_left.is_set())

        def results() -> Iterator[tuple[Name, T]]:
            queued: deque[tuple[Name, Future[T]]] = deque()
            for name, function in calls:
                queued.append((name, threads.submit(run, function)))
                if len(queued) > _QUEUED_PER_WORKER * self.size:
                    oldest, future = queued.popleft()
                    yield oldest, future.result()
            yield from ((name, future.result()) for name, future in queued)

        threads = ThreadPoolExecutor(self.size)
        try:
            yield results()
        finally:
            has_left.set()
            threads.shutdown(cancel_futures=True)


def _serve(
    pipe: Connection,
    common: tuple[Any, ...],
    setup: Callable[[], object] | None,
    warm_up: Callable[..., object] | None,
) -> None:
    # Ctrl-C and service managers signal the whole group, but the parent decides when work ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.set_threshold(GC_THRESHOLD)
    if setup:
        setup()
    if warm_up:
        warm_up(*common)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_outcome(common, *pipe.recv()))


def _outcome(
    common: tuple[Any, ...], function: Callable[..., object], arguments: tuple[Any, ...]
) -> tuple[Exception | None, object]:
    try:
        return None, function(*common, *arguments)
    except Exception as error:
        return error, None


def _exit_with_parent() -> None:
    """The parent holds the far end of its sentinel, a pipe that closes however it dies."""
    if (parent := multiprocessing.parent_process()) is None:
        return
    if sys.platform == "linux":
        import fcntl

        # Aer holds the GIL while it simulates, so this thread might not get to run. Ask the
        # kernel to send SIGKILL when the pipe closes.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    wait([parent.sentinel])
    os._exit(1)
