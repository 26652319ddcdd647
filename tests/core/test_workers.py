"""The worker pool. A worker must import what it runs, so these tests give it source to `eval`."""

import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest

from shared.turns import Turns
from shared.workers import Pool, WorkerError
from tests.servers import eventually

PID = "__import__('os').getpid()"
SLEEP = "__import__('time').sleep(600)"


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


@pytest.mark.parametrize(
    ("source", "timeout", "message"),
    [
        (f"(b'x' * 250 * 10**6, {SLEEP})", 90, "200 MB of memory"),
        (SLEEP, 0.05, "0.05 s"),
        ("__import__('os')._exit(1)", 90, "crashed"),
    ],
)
def test_a_worker_that_passes_a_limit_or_crashes_is_replaced(source, timeout, message):
    with Pool(1, max_megabytes=200) as pool, pool.worker() as worker:
        first = worker.call(eval, PID)
        with pytest.raises(WorkerError, match=message):
            worker.call(eval, source, timeout=timeout)
        assert not psutil.pid_exists(first)
        second = worker.call(eval, PID)
    assert not psutil.pid_exists(second)


def test_an_exception_reaches_the_caller_and_spares_the_worker():
    with Pool(1) as pool, pool.worker() as worker:
        pid = worker.call(eval, PID)
        with pytest.raises(ZeroDivisionError):
            worker.call(eval, "1 / 0")
        assert worker.call(eval, PID) == pid


def test_results_keep_their_order_when_the_first_call_ends_last(tmp_path):
    path = f"__import__('pathlib').Path({str(tmp_path / 'done')!r})"
    sources = [f"any(iter({path}.exists, True))", "1", f"{path}.touch()"]
    calls = enumerate(partial(eval, source) for source in sources)
    with Pool(2) as pool, pool.in_order(calls) as results:
        assert list(results) == [(0, False), (1, 1), (2, None)]


def test_a_failure_stops_the_calls_that_are_running_and_starts_no_more(tmp_path):
    late = f"open({str(tmp_path / 'late')!r}, 'w')"
    calls = enumerate(partial(eval, source) for source in ["1 / 0", SLEEP, SLEEP, late])
    with pytest.raises(ZeroDivisionError), Pool(2) as pool, pool.in_order(calls) as results:
        list(results)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it must first release the GIL")
def test_a_worker_that_holds_the_gil_dies_with_its_parent():
    work = "print('busy', flush=True) or sum(range(10**15))"
    script = f"from shared.workers import Pool\nwith Pool(1).worker() as w: w.call(eval, {work!r})"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"busy\n"
        parent.kill()
        parent.communicate(timeout=60)  # The worker holds this pipe open for as long as it lives.
