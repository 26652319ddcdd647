"""A real prover: its cost over a bare FastAPI reply, 50 clients at once, and fairness."""

import argparse
import json
import multiprocessing
import re
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np

from shared.targets.families import dense_target
from tests.servers import COMMAND, running_prover

_REQUEST = {"target": {"n": 8, "expression": "x0 & x1 ^ x2 & x3"}, "shots": 100}
_CLIENTS = 50
_TIMINGS = 200
_FAIRNESS_TRIALS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    args = parser.parse_args()
    flags = ["--backend", "exact", *(["--database", args.database] if args.database else [])]
    with running_prover(*flags, command=COMMAND) as prover, _bare_server() as bare:
        rows = _overhead(prover.http, bare) | _load(prover.http, args.requests)
    rows |= _fairness()
    print("| Measure | Result |\n|---|---|")
    for measure, result in rows.items():
        print(f"| {measure} | {result} |")


def _overhead(prover: httpx.Client, bare: httpx.Client) -> dict[str, str]:
    pairs = [(_timed(prover), _timed(bare)) for _ in range(_TIMINGS)]
    job, reply = (statistics.median(column) for column in zip(*pairs, strict=True))
    return {
        "Bare FastAPI reply, median": f"{reply:.1f} ms",
        "Added by a small `exact` job": f"{job - reply:.1f} ms",
    }


def _load(prover: httpx.Client, count: int) -> dict[str, str]:
    job_ids: list[str | None] = []
    memory = []
    started = time.perf_counter()
    with _health_probe(prover) as probes, ThreadPoolExecutor(_CLIENTS) as clients:
        for job_id in clients.map(lambda _: _sample(prover), range(count)):
            job_ids.append(job_id)
            if len(job_ids) % max(1, count // 4) == 0:
                memory.append(_resident_megabytes(prover))
    seconds = time.perf_counter() - started
    answered = [milliseconds for milliseconds in probes if milliseconds is not None]
    return {
        f"Requests from {_CLIENTS} clients, lost or failed": (
            f"{count - len(set(job_ids) - {None})} of {count:,}"
        ),
        "Jobs a second": f"{count / seconds:.0f}",
        "/healthz meanwhile, unanswered": f"{len(probes) - len(answered)} of {len(probes)}",
        "/healthz meanwhile, median and slowest": (
            f"{statistics.median(answered):.0f} ms, {max(answered):.0f} ms"
        ),
        "Server memory after each quarter": ", ".join(f"{each:.0f}" for each in memory) + " MB",
    }


def _fairness() -> dict[str, str]:
    """Send small jobs to one worker, whose queue another token has filled with heavy ones."""
    rng = np.random.default_rng(0)

    def heavy() -> dict[str, object]:
        """Each has a new target, since the prover remembers the last."""
        return {"target": dense_target("ip4", 128, rng).to_json(), "shots": 20_000}

    ahead = []
    with running_prover(
        "--backend", "fake_fez", "--workers", 1, env={"QPROVER_TOKEN": "heavy,light"}
    ) as prover:
        post = partial(prover.http.post, "/v1/samples")
        while post(json=heavy(), headers={"Prefer": "wait=0"}).status_code == 202:
            pass
        queued = len(prover.events("job accepted")) - len(prover.events("job ended"))
        for _ in range(_FAIRNESS_TRIALS):
            reply = post(
                json=_REQUEST, headers={"Authorization": "Bearer light", "Prefer": "wait=60"}
            )
            assert reply.status_code == 200, "the small job was starved"
            log = [json.loads(line) for line in prover.log.splitlines()]
            first, last = (
                i for i, e in enumerate(log) if e.get("job_id") == reply.json()["job_id"]
            )
            ahead.append(sum(entry["event"] == "job ended" for entry in log[first:last]))
    return {
        f"Most of another token's {queued} heavy jobs to end before a small one": f"{max(ahead)}",
    }


def _timed(http: httpx.Client) -> float:
    started = time.perf_counter()
    http.post("/v1/samples", json=_REQUEST).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def _sample(prover: httpx.Client) -> str | None:
    """Return the job's id if its shots came at the first try."""
    try:
        reply = prover.post("/v1/samples", json=_REQUEST)
    except httpx.HTTPError:
        return None
    complete = reply.status_code == 200 and reply.json()["shots"] == _REQUEST["shots"]
    return reply.json()["job_id"] if complete else None


def _resident_megabytes(prover: httpx.Client) -> float:
    pattern = r"^process_resident_memory_bytes (.*)$"
    return float(re.findall(pattern, prover.get("/metrics").text, re.MULTILINE)[0]) / 1e6


@contextmanager
def _health_probe(prover: httpx.Client) -> Iterator[list[float | None]]:
    """Yield the milliseconds of each probe, or None for one that failed."""
    probes: list[float | None] = []
    finished = threading.Event()

    def probe() -> None:
        while not finished.wait(0.1):
            try:
                reply = prover.get("/healthz", timeout=2).raise_for_status()
                probes.append(1000 * reply.elapsed.total_seconds())
            except httpx.HTTPError:
                probes.append(None)

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield probes
    finally:
        finished.set()
        thread.join()


@contextmanager
def _bare_server() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(target=_serve_bare, args=[listener])
        process.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, timeout=60) as http:
                yield http
        finally:
            process.kill()


def _serve_bare(listener: socket.socket) -> None:
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/v1/samples")
    async def reply() -> dict[str, int]:
        return {"shots": 100}

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    main()
