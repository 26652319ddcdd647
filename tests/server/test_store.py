"""Two stores on one database stand for two servers."""

import shutil
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from prover_server.jobs import schema
from prover_server.jobs.database import open_database
from prover_server.jobs.disk import DiskFullError
from prover_server.jobs.ledger import Allowance, Balance, BudgetError, QuotaError
from prover_server.jobs.orders import Order
from prover_server.jobs.store import Job, QueueFullError, Store
from prover_server.settings import Settings, StateSettings
from shared.errors import InputError


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    opened = []

    def open_another():
        opened.append(open_database(StateSettings(state=tmp_path, database=url)))
        return opened[-1]

    yield open_another
    for database in opened:
        database.engine.dispose()


def open_store(connect, **limits):
    return Store(connect(), Allowance(max_queue=99, storage_bytes=1000, shots=75, **limits))


def claim(store, job_id, seconds=0):
    return store.claim(job_id, at=time.time(), seconds=seconds)


def add(store, *, key=None, enqueue=lambda _: None):
    """Add a job of 10 paid shots, against a budget of 75."""
    names = dict.fromkeys(["owner", "request_hash", "queue", "backend"], "")
    job = Job(
        id=uuid.uuid4().hex,
        key=key,
        kind="samples",
        shots=10,
        billed_shots=10,
        created_at=0,
        **names,
    )
    return store.add(job, Order(job.id, "samples", {}), enqueue).id


def race(connect, action):
    with ThreadPoolExecutor(8) as threads:
        stores = list(threads.map(lambda _: open_store(connect), range(2)))
        return list(threads.map(lambda turn: action(stores[turn % 2]), range(24)))


def test_racing_requests_never_pass_the_budget(connect):
    def try_to_add(store):
        with suppress(BudgetError):
            return add(store)

    assert len(set(race(connect, try_to_add)) - {None}) == 7
    assert open_store(connect).balance().shots == 70


def test_racing_retries_are_charged_once_and_one_claim_wins(connect):
    (job_id,) = set(race(connect, lambda store: add(store, key="same")))
    assert sum(race(connect, lambda store: claim(store, job_id))) == 1
    assert open_store(connect).balance().shots == 10


def test_only_an_unclaimed_job_is_refunded_and_only_once(connect):
    store = open_store(connect)
    unsent, sent = add(store), add(store)
    claim(store, sent)
    assert sum(race(connect, lambda each: each.finish(unsent, "cancelled"))) == 1
    assert not claim(store, unsent)
    assert not store.finish(sent, "cancelled", only_unclaimed=True)
    assert store.finish(sent, "failed")
    assert store.balance().shots == 10


def test_a_job_that_cannot_be_enqueued_is_neither_recorded_nor_charged(connect):
    store = open_store(connect)
    with pytest.raises(SystemExit):
        add(store, enqueue=lambda _: sys.exit())
    assert (store.unfinished(), store.balance().shots) == ([], 0)


def test_seconds_are_charged_once_and_an_ended_job_is_not_changed(connect):
    store = open_store(connect, seconds=50)
    job_id = add(store)
    assert claim(store, job_id, seconds=50)
    assert not claim(store, add(store), seconds=1)
    assert store.update(job_id, detail="sent")
    store.finish(job_id, "failed")
    assert not store.update(job_id, detail="again")
    race(connect, lambda each: each.settle(job_id, 7))
    assert (store.balance().spent_seconds, store.balance().held_seconds) == (7, 0)


def test_discarding_frees_only_the_keys_of_unsent_jobs(connect):
    store = open_store(connect)
    sent, _ = add(store, key="sent"), add(store, key="unsent")
    claim(store, sent)
    store.discard_unsent()
    assert (store.with_key("sent").id, store.with_key("unsent")) == (sent, None)


def test_a_tokens_queue_and_listing_are_its_own(connect):
    store = Store(connect(), Allowance(max_queue=1, storage_bytes=1, shots=75))
    job_id = add(store)
    with pytest.raises(QueueFullError):
        add(store)
    assert [job.id for job in store.newest("", limit=9, offset=0)] == [job_id]


def test_a_result_is_not_written_to_a_disk_without_room_for_it(tmp_path, monkeypatch):
    database = open_database(StateSettings(state=tmp_path))
    store = open_store(lambda: database)
    job_id = add(store)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(DiskFullError):
        store.finish(job_id, "done", reply=b"shots")
    assert store.finish(job_id, "failed")
    database.engine.dispose()


def test_a_budget_and_a_quota_may_be_used_to_the_last_and_no_further():
    allowance = Allowance.of(Settings(shot_budget=75, storage_megabytes=2), backend=None)
    balance = Balance(shots=70, spent_seconds=0, held_seconds=0, paused_until=0, sent=[])
    allowance.require_shots(balance, 5)
    with pytest.raises(BudgetError, match="has 5 left"):
        allowance.require_shots(balance, 6)
    allowance.require_storage(2_000_000, 2_000_000)
    for added, remedy in ((2_000_000, "fetch"), (2_000_001, "ask for fewer")):
        with pytest.raises(QuotaError, match=f"of 2 MB would pass .* of 2 MB: {remedy}") as caught:
            allowance.require_storage(2_000_001, added)
        assert caught.value.excess == 1


def test_a_migration_is_all_or_nothing_runs_once_and_locks_out_older_code(connect, monkeypatch):
    job_id = add(open_store(connect))

    def add_column(connection):
        connection.execute(sa.text("ALTER TABLE qprover_jobs ADD COLUMN note TEXT"))

    known = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column, lambda _: sys.exit()])
    with pytest.raises(SystemExit):
        connect()
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column])
    connect()
    assert open_store(connect).get(job_id).state == "queued"
    monkeypatch.undo()
    with pytest.raises(InputError, match=f"schema version {len(known) + 2}"):
        connect()
