"""Progress on stderr, on a terminal only, once the work has taken a while."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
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


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Show the time spent on work that has no steps to count. If nested, only the outer shows."""
    if _is_shown.get() or not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = Event()
    clock = Thread(target=_tick, args=(activity, done), daemon=True)
    clock.start()
    token = _is_shown.set(True)
    try:
        yield
    finally:
        _is_shown.reset(token)
        done.set()
        clock.join()


def _tick(activity: str, done: Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from tqdm import tqdm  # Most work ends before it needs this.

    layout = "{desc}: {n:.0f} s"
    with tqdm(desc=activity, initial=_QUIET_SECONDS, bar_format=layout, leave=False) as bar:
        while not done.wait(_TICK_SECONDS):
            bar.update(_QUIET_SECONDS + bar.format_dict["elapsed"] - bar.n)
