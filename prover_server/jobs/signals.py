"""Wakes whoever in this process waits on a job. Changes made by other servers are polled for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Signals:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, list[Callable[[], object]]] = {}

    @contextmanager
    def listening(self, job_id: str, wake: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._listeners.setdefault(job_id, []).append(wake)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[job_id].remove(wake)
                if not self._listeners[job_id]:
                    del self._listeners[job_id]

    def send(self, job_id: str) -> None:
        with self._lock:
            for wake in self._listeners.get(job_id, []):
                wake()
