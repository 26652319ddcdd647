"""The worker processes that campaigns and benchmarks play their runs on."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from shared.errors import InputError

_MAX_WORKERS = 256
_QUEUED_PER_WORKER = 32
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# Each run's name, and the picklable function that plays it.
Plays = Iterable[tuple[Any, Callable[[], Any]]]
_Outcomes = Iterator[tuple[Any, Any]]


def require_workers(workers: int) -> None:
    if not 1 <= workers <= _MAX_WORKERS:
        raise InputError(f"`workers` must be from 1 to {_MAX_WORKERS}, not {workers}")


@contextmanager
def open_pool(workers: int) -> Iterator[Callable[[Plays], _Outcomes]]:
    """Yield a function that gives each run's name and outcome, in order. One worker is this one."""
    if workers == 1:
        yield lambda plays: ((name, play()) for name, play in plays)
        return
    # BLAS reads its thread count on import, so it has to reach the workers by inheritance.
    original = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    spawn = multiprocessing.get_context("spawn")
    theirs, lifeline = spawn.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, spawn, _start_worker, (theirs,))
    try:
        yield partial(_in_order, pool, _QUEUED_PER_WORKER * workers)
    except BaseException:
        lifeline.close()  # A worker may be waiting on a device's queue for hours.
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        lifeline.close()
        theirs.close()
        os.environ.clear()
        os.environ.update(original)


def _in_order(pool: ProcessPoolExecutor, most_queued: int, plays: Plays) -> _Outcomes:
    queued: deque[tuple[Any, Future[Any]]] = deque()
    for name, play in plays:
        queued.append((name, pool.submit(play)))
        if len(queued) > most_queued:
            oldest, future = queued.popleft()
            yield oldest, future.result()
    yield from ((name, future.result()) for name, future in queued)


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it closes the lifeline or is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
