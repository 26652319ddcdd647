"""A progress bar on stderr, on a terminal only, once the work has taken a while."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def each_input(items: Iterable[_Item], unit: str = "input") -> Iterable[_Item]:
    from tqdm import tqdm

    bar: Iterable[_Item] = tqdm(items, unit=unit, delay=2, leave=False, disable=None)
    return bar
