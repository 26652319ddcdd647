"""A scripted paid service, with a runner whose clock only pauses move."""

import threading
import time
import uuid
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from prover_server.backends.base import (
    BackendUnavailableError,
    JobMissingError,
    Prepared,
    RemoteBackend,
    RemoteStatus,
    Result,
)
from prover_server.jobs import inline, orders, paid
from prover_server.jobs.database import open_database
from prover_server.jobs.ledger import Allowance
from prover_server.jobs.store import Job, Store
from prover_server.settings import Settings
from shared.wire.bodies import Provenance
from tests.server.calls import PARITY

SHOTS, DEADLINE = 64, 1800
OUTAGE = sa.exc.OperationalError("", None, Exception())


class Stuck(BaseException):
    """Ends a run that would go on for ever, or stands for a kill."""


class Service(RemoteBackend):
    """`script[point]` lists what happens at the next calls: an error, a function or nothing."""

    name, has_tags, submissions_per_minute = "scripted", True, None

    def __init__(self):
        self.script, self.calls = defaultdict(list), Counter()
        self.jobs, self.sent = {}, []
        self.state, self.seconds, self.used = "done", 10.0, 7.0

    def _pass(self, point):
        self.calls[point] += 1
        event = self.script[point].pop(0) if self.script[point] else None
        if isinstance(event, BaseException):
            raise event
        if event:
            event()

    def admit(self, task):
        pass

    def estimate(self, task):
        raise NotImplementedError

    def billed_shots(self, task):
        return sum(task.shot_counts)

    def prepare(self, task):
        self._pass("prepare")
        return Prepared(b"", self.seconds)

    def submit(self, prepared, tag, claim):
        self._pass("log in")
        try:
            claim()
        except Exception:
            raise BackendUnavailableError("the client's own word for it") from None
        self.sent.append(SimpleNamespace(at=time.time(), cap=prepared.max_seconds))
        self._pass("send")
        self.jobs[tag] = f"remote-{len(self.jobs)}"
        self._pass("answer")
        return self.jobs[tag]

    def find(self, tag):
        self._pass("find")
        return self.jobs.get(tag)

    def status(self, remote_id):
        self._pass("status")
        return RemoteStatus(self.state, f"it is {self.state}")

    def collect(self, remote_id, task):
        self._pass("collect")
        if self.state not in ("done", "waiting with a result"):
            raise JobMissingError("no result")
        return Result(task.exact_outcomes(), Provenance(remote_job_id=remote_id))

    def usage_seconds(self, remote_id):
        self._pass("usage")
        return self.used

    def cancel(self, remote_id):
        self.state = "failed"
        self._pass("cancel")


class Runner(inline._InlineRunner):
    _await_seconds = paid.PaidRunner._await_seconds  # As on a server.


class World:
    def __init__(self, folder, monkeypatch):
        self.now = self.began = 1e9
        self.service, self.details = Service(), []
        self.folder, self.database = folder, open_database(Settings(state=folder))
        world = self

        class Event(threading.Event):
            def wait(self, seconds):
                return self.is_set() or world.pause(seconds)

        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self.pause)
        progress = paid._Progress
        monkeypatch.setattr(paid, "_Progress", lambda order: progress(order, Event()))
        self.configure()

    def configure(self, **flags):
        usual = {"shot_budget": 1000, "remote_poll": 60, "remote_deadline_hours": 0.5}
        self.settings = Settings(state=self.folder, **usual | flags)
        self.store = Store(self.database, Allowance.of(self.settings, self.service))
        self.runner = Runner(self.settings, self.store, None, self.service)

    def pause(self, seconds):
        self.now += seconds or 1e-3
        self.details += [job.detail or "" for job in self.store.unfinished()]
        if self.now > self.began + 3 * DEADLINE or len(self.details) > 1000:
            raise Stuck

    def admission(self):
        request = {"target": PARITY, "shots": SHOTS, "seed": 0}
        return orders.admit(self.service, orders.Order(uuid.uuid4().hex, "samples", request))

    def add(self):
        admission = self.admission()
        names = dict.fromkeys(["owner", "request_hash", "queue", "backend"], "")
        job = Job.admitted(admission, key=None, **names)
        self.job_id = self.store.add(job, admission.order, lambda _: None).id
        return self.job_id

    def run(self, job_id=None):
        job_id = job_id or self.add()
        self.runner.run(job_id)
        return self.store.get(job_id)

    def run_inline(self, key, owner=""):
        return inline.run_inline(
            self.settings, self.service, self.admission(), key=key, owner=owner
        )

    def killed_at(self, point):
        self.service.script[point].append(Stuck())
        with pytest.raises(Stuck):
            self.run()
        return self.job_id

    def cancel(self):
        self.store.update(self.job_id, cancel_requested=True)

    def skip(self, seconds):
        self.now += seconds

    def said(self, words):
        return any(words in detail for detail in self.details)

    @property
    def cost(self):
        """Submissions, shots charged, seconds charged and seconds still held."""
        balance = self.store.balance()
        return len(self.service.sent), balance.shots, balance.spent_seconds, balance.held_seconds
