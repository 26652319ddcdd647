"""A progress bar on stderr, on a terminal only, once the work has taken a while."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_QUIET_SECONDS = 2


def with_progress(
    items: Iterable[_Item], unit: str = "input", *, each_is_slow: bool = False
) -> Iterable[_Item]:
    """A bar moves only between items, so for slow ones it shows from the start."""
    from tqdm import tqdm

    delay = 0 if each_is_slow else _QUIET_SECONDS
    bar: Iterable[_Item] = tqdm(items, unit=unit, delay=delay, leave=False, disable=None)
    return bar
