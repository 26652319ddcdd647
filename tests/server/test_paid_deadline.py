from unittest.mock import create_autospec

import numpy as np

from prover_server.backends.base import RemoteBackend, RemoteStatus, Result
from prover_server.jobs.database import open_database
from prover_server.jobs.paid import PaidRunner
from prover_server.jobs.store import Store
from prover_server.settings import Settings
from shared.wire import Provenance
from tests.server.calls import PARITY
from tests.server.test_store import add


def run_overdue_job(folder, backend, **record):
    settings = Settings(state=folder, remote_poll=0.01)
    database = open_database(settings)
    store = Store(database)
    job_id = add(store, request={"target": PARITY, "shots": 10, "seed": 0})
    store.update(job_id, state="running", **record)
    PaidRunner(settings, store, None, backend).run(job_id)
    outcome = store.get(job_id).state, store.paid_shots()
    database.engine.dispose()
    return outcome


def test_a_result_behind_an_unknown_status_is_collected_and_not_cancelled(tmp_path):
    backend = create_autospec(RemoteBackend, instance=True)
    backend.status.return_value = RemoteStatus("waiting", "archived")
    backend.collect.return_value = Result([np.zeros((10, 1), np.uint64)], Provenance())
    assert run_overdue_job(tmp_path, backend, claimed_at=1, remote_id="old") == ("done", 10)
    backend.cancel.assert_not_called()


def test_a_job_left_unsent_past_the_deadline_is_refunded_and_never_sent(tmp_path):
    backend = create_autospec(RemoteBackend, instance=True)
    assert run_overdue_job(tmp_path, backend) == ("failed", 0)
    backend.submit.assert_not_called()
