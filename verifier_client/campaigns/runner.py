"""Carries out the runs that a campaign or a benchmark still lacks, and keeps its checkpoint."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from shared.errors import InputError
from shared.progress import counting, silence
from shared.workers import Pool
from verifier_client.campaigns.cells import REMOTE, Cell, Outcome, run_once
from verifier_client.campaigns.checkpoint import Checkpoint
from verifier_client.campaigns.progress import Progress
from verifier_client.campaigns.tallies import Results

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover

# Far beyond any real use, so that a mistyped number is refused at once.
_MAX_RUNS, _MAX_WORKERS = 100_000_000, 256
_SAVE_SECONDS = 2  # The most work that a kill can lose.
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

Connect = Callable[[str], "Prover"]
# Each run's name, and the picklable function that carries it out.
Calls = Iterable[tuple[Any, Callable[[], Any]]]
# A batch of runs, and the most runs that remain, counting that batch.
Stage = tuple[Calls, int]


def require_workers(workers: int) -> None:
    if not 1 <= workers <= _MAX_WORKERS:
        raise InputError(f"`workers` must be from 1 to {_MAX_WORKERS}, not {workers}")


def run_stages(progress: Checkpoint[Any, Any], stages: Iterable[Stage], *, workers: int) -> None:
    """Carry out the stages in turn. With one worker, the runs happen in this process.

    The next stage is taken only once the last is recorded, so it may depend on those outcomes.
    """
    with (
        _saving(progress),
        counting("run") as count,
        _one_thread_each(),
        Pool(workers, setup=silence) as pool,
    ):
        saved_at = time.monotonic()
        for calls, num_left in stages:
            count.total = count.done + num_left
            here = nullcontext((run, call()) for run, call in calls)
            with pool.in_order(calls) if workers > 1 else here as outcomes:
                for run, outcome in outcomes:
                    progress.record(run, outcome)
                    count.done += 1
                    if time.monotonic() - saved_at > _SAVE_SECONDS:
                        progress.save()
                        saved_at = time.monotonic()


def run_campaign(
    progress: Progress, *, runs: int, workers: int = 1, connect: Connect | None = None
) -> Results:
    """Bring every cell up to `runs` runs. The result depends only on the cells and the seed.

    Args:
        connect: Opens the prover of the `REMOTE` cells, given a job's key. The runs then go one
            at a time.
    """
    done = {cell: tally.runs for cell, tally in progress.results.items()}
    _require_feasible(done, runs)
    require_workers(workers)

    def call_for(cell: Cell, run: int) -> Callable[[], Outcome]:
        if connect and cell.strategy == REMOTE:
            return partial(_run_remotely, cell, run, progress, connect)
        return partial(run_once, cell, run, progress.seed)

    # One run of every cell in turn, so that an interrupted campaign is still balanced.
    rounds = range(min(done.values()), runs)
    calls = ((cell, call_for(cell, run)) for run in rounds for cell in done if run >= done[cell])
    num_left = runs * len(done) - sum(done.values())
    run_stages(progress, [(calls, num_left)], workers=1 if connect else workers)
    return progress.results


def _require_feasible(done: dict[Cell, int], runs: int) -> None:
    if not 1 <= runs <= _MAX_RUNS // len(done):
        raise InputError(f"`runs` must be from 1 to {_MAX_RUNS // len(done):,} for these cells")
    if runs < max(done.values()):
        raise InputError(f"the checkpoint has {max(done.values()):,} runs a cell: raise `runs`")


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """BLAS reads its thread count on import, so workers must inherit it from the environment."""
    original = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)


@contextmanager
def _saving(progress: Checkpoint[Any, Any]) -> Iterator[None]:
    progress.save()
    try:
        yield
    except BaseException as error:
        note = f"So far: {progress.so_far()}."
        if progress.path:
            note += f" To go on from {progress.path}, repeat the command."
        error.__notes__ = [note]  # This replaces the client's hint, which is about a single job.
        raise
    finally:
        progress.save()


def _run_remotely(cell: Cell, run: int, progress: Progress, connect: Connect) -> Outcome:
    from verifier_client.remote.waiting import JobEndedError

    try:
        return run_once(cell, run, progress.seed, connect(progress.job_key(cell, run)).sample)
    except JobEndedError:
        progress.renew_key()  # With the old key, the next attempt would get the same failed job.
        raise
