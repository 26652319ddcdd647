"""Fair turns, and the workers' memory cap."""

import threading

import pytest

from prover_server.backends.base import BackendError
from prover_server.turns import Turns
from prover_server.workers import Worker
from tests.servers import eventually


def test_owners_take_turns_however_many_each_has_asked_for():
    turns, served = Turns(1), []

    def ask(name):
        with turns.take(name[0]):
            served.append(name)

    threads = [
        threading.Thread(target=ask, args=[name]) for name in ("a1", "a2", "a3", "b1", "b2", "c1")
    ]
    with turns.take("a"):
        for number, thread in enumerate(threads, 1):
            thread.start()
            eventually(lambda number=number: turns.num_waiting == number)
    for thread in threads:
        thread.join()
    assert served == ["b1", "c1", "a1", "b2", "a2", "a3"]


def test_a_worker_that_passes_its_memory_is_stopped_and_replaced():
    # The function and its arguments must be importable in the worker, so it is given source.
    worker = Worker("import time; hoard = b'x' * size; time.sleep(size and 60)", tuple, 200)
    try:
        with pytest.raises(BackendError, match="200 MB of memory"):
            worker.call(exec, {"size": 250 * 10**6}, timeout=90)
        assert worker.call(exec, {"size": 0}, timeout=90) is None
    finally:
        worker.kill()
