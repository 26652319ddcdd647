"""Progress on stderr, on a terminal only, once the work has taken a while."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from threading import Event, Thread
from typing import TypeVar

_Item = TypeVar("_Item")
_QUIET_SECONDS = 2.0  # Quicker work shows nothing, so that the terminal does not flicker.
_TICK_SECONDS = 0.5
_is_shown = ContextVar("is_shown", default=False)


def with_progress(
    items: Iterable[_Item],
    unit: str = "input",
    *,
    total: int | None = None,
    each_is_slow: bool = False,
) -> Iterable[_Item]:
    """Show a bar. It can only appear between items, so with `each_is_slow` it appears at once."""
    from tqdm import tqdm

    delay = 0 if each_is_slow else _QUIET_SECONDS
    bar: Iterable[_Item] = tqdm(
        items, unit=unit, total=total, delay=delay, leave=False, disable=None
    )
    return bar


@dataclass
class Count:
    """The work keeps this up to date, and a thread draws it."""

    done: int = 0
    total: int | None = None


@contextmanager
def counting(unit: str) -> Iterator[Count]:
    """Show a bar that appears, and whose clock runs, even in the middle of a slow step."""
    count = Count()
    with _drawing(partial(_draw_count, unit, count)):
        yield count


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Show the time spent on work that has no steps to count."""
    with _drawing(partial(_draw_time, activity)):
        yield


def silence() -> None:
    """Draw nothing from now on. It is for a worker process, which shares its parent's terminal."""
    _is_shown.set(True)


@contextmanager
def _drawing(draw: Callable[[Event], None]) -> Iterator[None]:
    """Run `draw(done)` in a thread, unless an outer display already has the line."""
    if _is_shown.get() or not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = Event()

    def wait_and_draw() -> None:
        if not done.wait(_QUIET_SECONDS):
            draw(done)

    thread = Thread(target=wait_and_draw, daemon=True)
    thread.start()
    token = _is_shown.set(True)
    try:
        yield
    finally:
        _is_shown.reset(token)
        done.set()
        thread.join()


def _draw_count(unit: str, count: Count, done: Event) -> None:
    from tqdm import tqdm

    with tqdm(unit=unit, initial=count.done, total=count.total, leave=False, smoothing=0) as bar:
        while not done.wait(_TICK_SECONDS):
            bar.n, bar.total = count.done, count.total
            bar.refresh()


def _draw_time(activity: str, done: Event) -> None:
    from tqdm import tqdm  # Most work ends before it needs this.

    layout = "{desc}: {n:.0f} s"
    with tqdm(desc=activity, initial=_QUIET_SECONDS, bar_format=layout, leave=False) as bar:
        while not done.wait(_TICK_SECONDS):
            bar.update(_QUIET_SECONDS + bar.format_dict["elapsed"] - bar.n)
