"""A semaphore that is fair between owners, such as the tokens that share a server's workers."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count


class Turns:
    """A free place goes to the owner who holds the fewest, and then to the one served longest ago.

    So a newcomer gets the next free place, however many requests the others have waiting.
    """

    def __init__(self, places: int) -> None:
        self._places = places
        self._lock = threading.Lock()
        self._waiting: dict[str, deque[threading.Event]] = {}
        self._held: Counter[str] = Counter()
        self._last_served: dict[str, int] = {}
        self._clock = count(1)

    @property
    def num_waiting(self) -> int:
        with self._lock:
            return sum(map(len, self._waiting.values()))

    @contextmanager
    def take(self, owner: str) -> Iterator[None]:
        granted = threading.Event()
        with self._lock:
            self._waiting.setdefault(owner, deque()).append(granted)
            self._grant()
        granted.wait()
        try:
            yield
        finally:
            with self._lock:
                self._held[owner] -= 1
                self._grant()

    def _grant(self) -> None:
        if self._waiting and self._held.total() < self._places:
            owner = min(self._waiting, key=lambda o: (self._held[o], self._last_served.get(o, 0)))
            self._held[owner] += 1
            self._last_served[owner] = next(self._clock)
            self._waiting[owner].popleft().set()
            if not self._waiting[owner]:
                del self._waiting[owner]
