"""Plays the runs that a campaign still lacks, here, on worker processes or against a prover."""

import hashlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from tqdm import tqdm

from shared.errors import InputError
from verifier_client.campaigns.cells import REMOTE, Cell, Outcome, play
from verifier_client.campaigns.progress import Progress, new_key
from verifier_client.campaigns.tallies import Results, Tally

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover

_MAX_RUNS = 100_000_000
_MAX_WORKERS = 256
_QUEUED_PER_WORKER = 32
_SAVE_SECONDS = 2
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

Connect = Callable[[str], "Prover"]
_Runs = Iterator[tuple[Cell, int]]
_Outcomes = Generator[tuple[Cell, Outcome]]


def run_campaign(
    progress: Progress, *, runs: int, workers: int = 1, connect: Connect | None = None
) -> Results:
    """Bring every cell up to `runs` runs. The result depends only on the cells and the seed.

    Args:
        connect: Opens the prover of `REMOTE` cells under a resume key. Runs then take turns.
    """
    done = {cell: tally.runs for cell, tally in progress.results.items()}
    _require_feasible(done, runs, workers)
    # One run of every cell in turn, so that an interrupted campaign is still balanced.
    rounds = range(min(done.values()), runs)
    pending = ((cell, run) for run in rounds for cell in done if run >= done[cell])
    if connect:
        outcomes = _play_remotely(pending, progress, connect)
    elif workers > 1:
        outcomes = _play_in_parallel(pending, progress.seed, workers)
    else:
        outcomes = ((cell, play(cell, run, progress.seed)) for cell, run in pending)
    total, initial = runs * len(done), sum(done.values())
    bar = tqdm(total=total, initial=initial, unit="run", leave=False, delay=1, mininterval=1)
    with _saving(progress), bar, closing(outcomes):
        saved_at = time.monotonic()
        for cell, outcome in outcomes:
            progress.results[cell] = progress.results[cell].with_one_more(outcome)
            bar.update()
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                progress.save()
                saved_at = time.monotonic()
    return progress.results


def _require_feasible(done: dict[Cell, int], runs: int, workers: int) -> None:
    if not 1 <= runs <= _MAX_RUNS // len(done):
        raise InputError(f"--runs must be from 1 to {_MAX_RUNS // len(done):,} for these cells")
    if runs < max(done.values()):
        raise InputError(f"the checkpoint has {max(done.values()):,} runs a cell: raise --runs")
    if not 1 <= workers <= _MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {_MAX_WORKERS}, not {workers}")


@contextmanager
def _saving(progress: Progress) -> Iterator[None]:
    progress.save()
    try:
        yield
    except BaseException as error:
        so_far = Tally.total(progress.results.values())
        note = (
            f"So far: {so_far.rejected:,} rejected, {so_far.right:,} right, {so_far.wrong:,} wrong."
        )
        if progress.path:
            note += f" To go on from {progress.path}, repeat the command."
        error.__notes__ = [note]  # In place of a client's advice on resuming a single job.
        raise
    finally:
        progress.save()


def _play_remotely(pending: _Runs, progress: Progress, connect: Connect) -> _Outcomes:
    from verifier_client.remote.waiting import JobEndedError

    for cell, run in pending:
        key = hashlib.sha256(repr((progress.key, cell, run)).encode()).hexdigest()[:24]
        ask = connect(key).sample if cell.strategy == REMOTE else None
        try:
            yield cell, play(cell, run, progress.seed, ask)
        except JobEndedError:
            progress.key = new_key()  # Or the next attempt would be handed the same failure.
            raise


def _play_in_parallel(pending: _Runs, seed: int, workers: int) -> _Outcomes:
    queued: deque[tuple[Cell, Future[Outcome]]] = deque()
    with _pool(workers) as pool:
        for cell, run in pending:
            queued.append((cell, pool.submit(play, cell, run, seed)))
            if len(queued) > _QUEUED_PER_WORKER * workers:
                oldest, future = queued.popleft()
                yield oldest, future.result()
        yield from ((cell, future.result()) for cell, future in queued)


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """BLAS reads its thread count on import, so it has to reach the workers by inheritance."""
    original = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        os.environ.clear()
        os.environ.update(original)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
