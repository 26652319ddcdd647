"""The database in version_1 was written by qprover 0.1.0, killed with jobs in every stage.

jobs.json has the jobs' ids by their keys, and the submissions that the stand-in had by then.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from prover_server.jobs.database import open_database
from prover_server.jobs.ledger import Allowance
from prover_server.jobs.store import Store
from prover_server.settings import StateSettings
from tests.ibm_stand_in.devices import Job
from tests.ibm_stand_in.service import IbmStandIn
from tests.server.calls import ALICE, PARITY_SHOTS, distinct_shots, metric, post, result
from tests.servers import running_prover

FOLDER = Path(__file__).parent / "version_1"
BEFORE = json.loads((FOLDER / "jobs.json").read_text())
FLAGS = ["--workers", 1, "--retention-hours", 1e6, "--remote-deadline-hours", 1e6]
CLASSIFICATION = {
    "model": 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; creg c[2]; measure q -> c;',
    "inputs": [[0, 1, 0, 0], [0, 0, 1, 0]],
    "angle_range": [0, 1.0],
    "shots": 300,
}


@pytest.fixture
def state(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as connection:
        connection.executescript((FOLDER / "jobs.sql").read_text())
    return tmp_path


def assert_keys_find_their_shots(prover, kind):
    for key, job_id in BEFORE["job_ids"].items():
        if key.startswith(kind):
            assert distinct_shots(result(prover, job_id)) == PARITY_SHOTS
            assert post(prover, key=key).json()["job_id"] == job_id


def test_simulations_carry_on(state):
    env = {"QPROVER_TOKEN": ALICE}
    with running_prover("--state", state, "--backend", "exact", *FLAGS, env=env) as prover:
        assert_keys_find_their_shots(prover, "free")


def test_paid_jobs_carry_on_and_none_is_paid_for_again(state):
    flags = ["--state", state, "--backend", "ibm_guadalupe", "--shot-budget", 5000, *FLAGS]
    with IbmStandIn() as ibm:
        ibm.jobs = [Job(f"job-{number}", each) for number, each in enumerate(BEFORE["at_ibm"])]
        with running_prover(*flags, env=ibm.env | {"QPROVER_TOKEN": ALICE}) as prover:
            assert_keys_find_their_shots(prover, "paid")
            headers = {"Idempotency-Key": "classification, at IBM"}
            reply = prover.http.post("/v1/classifications", json=CLASSIFICATION, headers=headers)
            assert metric(prover, "qprover_paid_shots") == BEFORE["paid_shots"]
    assert ibm.submissions == 1  # The job that was still unsent.
    assert [(np.argmax(row), sum(row)) for row in reply.json()["counts"]] == [(1, 300), (2, 300)]


def test_a_stored_layout_outlasts_a_numpy_that_draws_otherwise(state, monkeypatch):
    database = open_database(StateSettings(state=state))
    order = Store(database, Allowance(1, 1)).order(BEFORE["job_ids"]["classification, at IBM"])
    database.engine.dispose()
    monkeypatch.setattr(np.random, "default_rng", lambda _: pytest.fail("it drew again"))
    assert order.task().shot_counts == [284, 4, 12, 289, 4, 7]  # As 0.1.0 drew them.


def test_an_upgraded_database_has_the_columns_of_a_new_one(state, tmp_path):
    def columns(folder):
        engine = open_database(StateSettings(state=folder)).engine
        tables = sa.inspect(engine).get_multi_columns()
        engine.dispose()
        return {
            (table, column["name"], column["nullable"], column["type"].python_type)
            for (_, table), each in tables.items()
            for column in each
            if table.startswith("qprover")
        }

    assert columns(state) == columns(tmp_path / "new")
