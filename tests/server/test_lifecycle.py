"""Simulated jobs through crashes, restarts and shutdowns of real processes."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

import psutil
import pytest
import sqlalchemy as sa

from tests.server.calls import (
    ALICE,
    BOB,
    PARITY,
    PARITY_SHOTS,
    bearer,
    distinct_shots,
    metric,
    post,
    refusal,
    result,
    start,
    status,
    wait_for_state,
)
from tests.servers import QUICK_UPKEEP, eventually, running_prover

EXACT = ["--backend", "exact", "--workers", "1"]


def worker_of(prover, *, other_than=None):
    children = [c for c in psutil.Process(prover.process.pid).children() if c != other_than]
    return next(child for child in children if "spawn_main" in " ".join(child.cmdline()))


def stall(prover):
    """Start a job that stays running, since its worker is suspended."""
    assert post(prover).status_code == 200
    worker = worker_of(prover)
    worker.suspend()
    job_id = start(prover)
    wait_for_state(prover, job_id, "running")
    return job_id, worker


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def small():
    with running_prover(*EXACT, "--max-queue", 2) as prover:
        yield prover


def test_a_crashed_simulator_fails_one_job_and_not_the_next(small):
    job_id, worker = stall(small)
    waiting = start(small)
    worker.send_signal(signal.SIGKILL)
    assert "crashed" in refusal(result(small, job_id), 424)
    assert distinct_shots(result(small, waiting)) == PARITY_SHOTS


def test_an_overlong_simulation_is_stopped():
    with running_prover(*EXACT, "--job-timeout", 0.01) as prover:
        worker = worker_of(prover)
        worker.suspend()
        assert "0.01 s" in refusal(result(prover, start(prover)), 424)
        assert is_gone(worker)


def test_a_full_queue_gets_429_and_cancelling_frees_it_and_stops_the_worker(small):
    running, worker = stall(small)
    queued = start(small, key="queued")
    full = post(small)
    assert "limit" in refusal(full, 429)
    assert int(full.headers["Retry-After"]) > 0
    assert start(small, key="queued") == queued
    assert small.http.get("/healthz").status_code == 200
    for job_id in (queued, running):
        assert small.http.post(f"/v1/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    refusal(post(small, key="queued"), 409)
    assert post(small).status_code == 200
    assert is_gone(worker)


def test_a_flood_of_slow_requests_gets_429_and_holds_up_no_other_token_or_small_job():
    body = {"target": PARITY, "shots": 1}
    impatient = {"prover_server.api.intake._TURN_SECONDS": 0.3}
    with (
        running_prover(
            *EXACT, env={"QPROVER_TOKEN": f"{ALICE},{BOB}"}, constants=impatient
        ) as prover,
        ThreadPoolExecutor(8) as clients,
    ):
        simulator = worker_of(prover)
        assert prover.http.post("/v1/estimate", json=body).status_code == 200
        reader = worker_of(prover, other_than=simulator)
        reader.suspend()
        padded = json.dumps(body) + " " * 100_000
        paths = ["/v1/estimate", "/v1/samples"] * 4
        flood = as_completed(
            clients.submit(prover.http.post, path, content=padded) for path in paths
        )
        for _ in paths[1:]:
            refusal(next(flood).result(), 429)
        assert prover.http.post("/v1/estimate", json=body, headers=bearer(BOB)).status_code == 200
        assert post(prover).status_code == 200
        reader.resume()
        assert next(flood).result().status_code == 200


def test_another_tokens_job_waits_only_for_the_one_that_is_running():
    with running_prover(*EXACT, env={"QPROVER_TOKEN": f"{ALICE},{BOB}"}) as prover:
        running, worker = stall(prover)
        queued = [start(prover) for _ in range(6)]
        small = start(prover, headers=bearer(BOB))
        eventually(lambda: metric(prover, "qprover_jobs_awaiting_a_worker") == 2)
        worker.resume()
        result(prover, queued[-1])
        assert [entry["job_id"] for entry in prover.events("job ended")][1:3] in (
            [running, small],
            [small, running],
        )


def test_a_killed_servers_job_waits_for_a_server_with_the_same_settings(tmp_path):
    with running_prover(*EXACT, cwd=tmp_path) as first:
        done = post(first, key="same")
        job_id, worker = stall(first)
        first.kill()
        if sys.platform != "linux":  # There, even a worker that runs no Python dies with it.
            worker.resume()
        eventually(lambda: is_gone(worker))
    with running_prover(*EXACT, "--behaviour", "zeros", cwd=tmp_path) as other:
        assert distinct_shots(post(other, key="same")) == {0, 0b10000}
        assert "settings" in status(other, job_id)["detail"]
        with running_prover(*EXACT, cwd=tmp_path) as second:
            assert distinct_shots(result(second, job_id)) == PARITY_SHOTS
            assert post(second, key="same").content == done.content
    assert (tmp_path / ".qprover").stat().st_mode & 0o077 == 0


def test_twins_on_one_folder_leave_each_others_work_alone_until_one_dies(tmp_path):
    with running_prover(*EXACT, cwd=tmp_path) as first:
        job_id, worker = stall(first)
        with running_prover(*EXACT, cwd=tmp_path, constants=QUICK_UPKEEP) as second:
            assert status(second, job_id)["state"] == "running"
            assert not second.events("jobs recovered")
            first.kill()
            with suppress(psutil.NoSuchProcess):
                worker.kill()
            assert distinct_shots(result(second, job_id)) == PARITY_SHOTS


def test_a_shutdown_lets_a_short_job_finish_and_hands_on_the_rest(tmp_path):
    with running_prover(*EXACT, cwd=tmp_path) as prover, ThreadPoolExecutor() as clients:
        job_id, worker = stall(prover)
        answer = clients.submit(post, prover)
        eventually(lambda: len(prover.events("job accepted")) == 3)
        for process in (worker, prover.process):  # As a service manager would.
            os.kill(process.pid, signal.SIGTERM)
        eventually(lambda: prover.events("stopping"))
        worker.resume()
        assert answer.result().status_code in (200, 202)
        assert prover.process.wait(60) == 0
        assert job_id in {entry["job_id"] for entry in prover.events("job ended")}
        eventually(lambda: is_gone(worker))
    with running_prover(*EXACT, cwd=tmp_path) as prover:
        for each in (job_id, answer.result().json()["job_id"]):
            assert distinct_shots(result(prover, each)) == PARITY_SHOTS


def test_an_old_result_expires_and_its_key_does_not_run_again():
    with running_prover(*EXACT, "--retention-hours", 1e-6, constants=QUICK_UPKEEP) as prover:
        job_id = start(prover, key="old")
        wait_for_state(prover, job_id, "expired")
        refusal(result(prover, job_id), 410)
        refusal(post(prover, key="old"), 410)


def test_a_server_outlasts_the_loss_of_its_postgres_connections(postgres):
    url = sa.make_url(postgres).set(drivername="postgresql+psycopg")
    admin = sa.create_engine(
        url.set(database="postgres"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    with running_prover(*EXACT, "--database", postgres) as prover, admin.connect() as connection:
        job_id, _ = stall(prover)
        run = connection.exec_driver_sql
        sessions = f"SELECT pid FROM pg_stat_activity WHERE datname = '{url.database}'"
        run(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        run(f"SELECT pg_terminate_backend(pid) FROM ({sessions}) AS sessions")
        eventually(lambda: prover.events("job interrupted; trying again"))
        refusal(prover.http.get("/readyz"), 503)
        refusal(post(prover), 503)
        assert prover.http.get("/healthz").status_code == 200
        run(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
        assert distinct_shots(result(prover, job_id)) == PARITY_SHOTS
        refusal(prover.http.get("/v1/jobs/a%00b"), 404)
        locks = f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid IN ({sessions})"
        eventually(lambda: run(locks).first())
