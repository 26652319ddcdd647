"""Quotas, deletion and full disks."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from prover_server.jobs.database import open_database
from prover_server.jobs.ledger import Allowance, QuotaError
from prover_server.jobs.orders import Order
from prover_server.jobs.retention import Retention
from prover_server.jobs.store import ExpiredError, Job, Store
from prover_server.settings import StateSettings
from tests.server.calls import ALICE, BOB, bearer, post, refusal, result, start, wait_for_state
from tests.servers import COMMAND, eventually, running_prover

DAY, MB = 86400, 10**6
WIDE = {"n": 63, "expression": "x0"}  # A million shots take 10.7 MB.


@pytest.fixture(params=["sqlite", "postgres"])
def opened(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    database = open_database(StateSettings(state=tmp_path, database=url))
    store = Store(database, Allowance(max_queue=9, storage_bytes=100, shots=99))
    yield store, Retention(database, lambda _: None)
    database.engine.dispose()


def add(store, reply=None, *, owner="", paid=False):
    names = dict.fromkeys(["request_hash", "queue", "backend"], "")
    sizes = {"billed_shots": 1} if paid else {"billed_shots": 0, "quota_bytes": 30}
    job_id = uuid.uuid4().hex
    job = Job(
        id=job_id,
        owner=owner,
        key=job_id,
        kind="samples",
        shots=1,
        created_at=time.time(),
        **names,
        **sizes,
    )
    store.add(job, Order(job_id, "samples", {}), lambda _: None)
    if paid:
        store.claim(job_id, at=time.time(), seconds=0)
    if reply is not None:
        store.finish(job_id, "done", reply=reply)
    return job_id


def clean(retention, finished_before):
    while retention.step(finished_before):
        pass


def test_expiry_spares_unfinished_jobs_and_keeps_a_paid_result_for_good(opened):
    store, retention = opened
    waiting, free, paid = add(store), add(store, bytes(70)), add(store, b"shots", paid=True)
    clean(retention, time.time() - DAY)
    downloading = store.get(free)
    assert downloading.state == "done"
    clean(retention, time.time() + DAY)
    assert store.get(free).state == "expired"
    with pytest.raises(ExpiredError):
        list(store.reply(downloading))
    add(store)  # The quota has room again.
    clean(retention, time.time() + 99 * DAY)
    assert (store.get(waiting).state, store.get(free)) == ("queued", None)
    assert (list(store.reply(store.with_key(paid))), store.order(paid)) == ([b"shots"], None)


def test_only_the_owners_oldest_fetched_free_results_make_way(opened):
    store, retention = opened
    others = [add(store, bytes(500), paid=True), add(store, bytes(25), owner="other")]
    unfetched, old, new = (add(store, bytes(25)) for _ in range(3))
    with pytest.raises(QuotaError) as caught:
        add(store)
    for job_id in (*others, new, old):
        retention.note_fetched(job_id)
    assert not retention.evict("", 51)
    assert retention.evict("", caught.value.excess)
    add(store)
    assert [store.get(each).state for each in (old, new, unfetched, *others)] == ["expired"] + [
        "done"
    ] * 4


def test_a_file_of_version_1_gives_its_space_back_too(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "version_1/jobs.sql").read_text())
    database = open_database(StateSettings(state=tmp_path))
    store, retention = Store(database, Allowance(9, 10 * MB)), Retention(database, lambda _: None)
    for _ in range(2):
        add(store, bytes(5 * MB))
        clean(retention, time.time() + DAY)
        assert sum(path.stat().st_size for path in tmp_path.glob("jobs.*")) < 1.5 * MB
    database.engine.dispose()


def test_a_token_past_its_quota_is_refused_until_it_fetches_and_a_target_leaves_no_trace(tmp_path):
    flags = ["--backend", "exact", "--state", tmp_path, "--storage-megabytes", 0.2]
    form = [0, 17, 29, 41, 53, 62]
    job = {"target": {"n": 63, "forms": [form], "table": "01"}, "shots": 10_000}
    with running_prover(*flags, env={"QPROVER_TOKEN": f"{ALICE},{BOB}"}) as prover:
        assert "fewer shots" in refusal(post(prover, **job | {"shots": 20_000}), 403)
        first = start(prover, **job)
        wait_for_state(prover, first, "done")
        assert "fetch" in refusal(post(prover, **job), 403)
        assert post(prover, **job, headers=bearer(BOB)).status_code == 200
        assert result(prover, first).status_code == 200
        assert post(prover, **job).status_code == 200
        refusal(result(prover, first), 410)
        prover.process.terminate()
        assert prover.process.wait(60) == 0
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("jobs.*"))
    assert first.encode() in stored
    assert json.dumps(form).encode() not in stored


@pytest.fixture
def disk(tmp_path):
    """A filesystem of 44 MB, which only commands that start with `prefix` see at `tmp_path`."""
    if sys.platform != "linux":
        pytest.skip("it needs Linux's namespaces")
    script = 'mount -t tmpfs -o size=44000000 tmpfs "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a filesystem")
        prefix = [
            "nsenter",
            f"--target={holder.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
            f"--wd={Path.cwd()}",
        ]
        seen = Path(f"/proc/{holder.pid}/root{tmp_path}")
        yield SimpleNamespace(
            prefix=prefix, filler=seen / "filler", free=lambda: shutil.disk_usage(seen).free
        )


def test_a_full_disk_is_named_and_deleting_works_on_it_and_gives_the_space_back(disk, tmp_path):
    def serve(*flags):
        return running_prover(
            "--backend", "exact", "--state", tmp_path, *flags, command=disk.prefix + COMMAND
        )

    with serve() as prover:
        replies = [post(prover, target=WIDE, shots=10**6) for _ in range(3)]
        assert [reply.status_code for reply in replies[:2]] == [200, 200]
        assert "disk is full" in refusal(replies[2], 507)
        assert prover.http.get("/readyz").status_code == 200
        disk.filler.write_bytes(bytes(disk.free()))
        assert "disk is full" in refusal(prover.http.get("/readyz"), 503)
        assert "disk is full" in refusal(post(prover), 507)
        assert result(prover, replies[0].json()["job_id"]).content == replies[0].content
    with serve("--retention-hours", 1e-6) as prover:
        eventually(lambda: disk.free() > 17 * MB)
        assert prover.http.get("/readyz").status_code == post(prover).status_code == 200
