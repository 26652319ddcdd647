"""Plays the runs that a campaign or a benchmark still lacks, and keeps its checkpoint."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from shared.errors import InputError
from verifier_client.campaigns.cells import REMOTE, Cell, Outcome, play
from verifier_client.campaigns.checkpoint import Checkpoint
from verifier_client.campaigns.pool import Plays, open_pool, require_workers
from verifier_client.campaigns.progress import Progress
from verifier_client.campaigns.tallies import Results

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover

_MAX_RUNS = 100_000_000
_SAVE_SECONDS = 2

Connect = Callable[[str], "Prover"]
# A batch of runs, and the most runs that remain, counting that batch.
Stage = tuple[Plays, int]


def run_stages(progress: Checkpoint[Any, Any], stages: Iterable[Stage], *, workers: int) -> None:
    """A stage is asked for only once the one before is recorded, so it may depend on that."""
    bar = tqdm(unit="run", leave=False, delay=1, mininterval=1, disable=None)
    with _saving(progress), bar, open_pool(workers) as play_all:
        saved_at = time.monotonic()
        for plays, num_left in stages:
            bar.total = bar.n + num_left
            for run, outcome in play_all(plays):
                progress.record(run, outcome)
                bar.update()
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    progress.save()
                    saved_at = time.monotonic()


def run_campaign(
    progress: Progress, *, runs: int, workers: int = 1, connect: Connect | None = None
) -> Results:
    """Bring every cell up to `runs` runs. The result depends only on the cells and the seed.

    Args:
        connect: Opens the prover of `REMOTE` cells under a resume key. Runs then take turns.
    """
    done = {cell: tally.runs for cell, tally in progress.results.items()}
    _require_feasible(done, runs)
    require_workers(workers)

    def player(cell: Cell, run: int) -> Callable[[], Outcome]:
        if connect and cell.strategy == REMOTE:
            return partial(_play_remotely, cell, run, progress, connect)
        return partial(play, cell, run, progress.seed)

    # One run of every cell in turn, so that an interrupted campaign is still balanced.
    rounds = range(min(done.values()), runs)
    plays = ((cell, player(cell, run)) for run in rounds for cell in done if run >= done[cell])
    num_left = runs * len(done) - sum(done.values())
    run_stages(progress, [(plays, num_left)], workers=1 if connect else workers)
    return progress.results


def _require_feasible(done: dict[Cell, int], runs: int) -> None:
    if not 1 <= runs <= _MAX_RUNS // len(done):
        raise InputError(f"`runs` must be from 1 to {_MAX_RUNS // len(done):,} for these cells")
    if runs < max(done.values()):
        raise InputError(f"the checkpoint has {max(done.values()):,} runs a cell: raise `runs`")


@contextmanager
def _saving(progress: Checkpoint[Any, Any]) -> Iterator[None]:
    progress.save()
    try:
        yield
    except BaseException as error:
        note = f"So far: {progress.so_far()}."
        if progress.path:
            note += f" To go on from {progress.path}, repeat the command."
        error.__notes__ = [note]  # In place of a client's advice on resuming a single job.
        raise
    finally:
        progress.save()


def _play_remotely(cell: Cell, run: int, progress: Progress, connect: Connect) -> Outcome:
    from verifier_client.remote.waiting import JobEndedError

    try:
        return play(cell, run, progress.seed, connect(progress.job_key(cell, run)).sample)
    except JobEndedError:
        progress.renew_key()  # Or the next attempt would be handed the same failure.
        raise
