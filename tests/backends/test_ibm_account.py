"""Logging in to IBM, and the instance's allowance."""

import json
import runpy

import pytest

from prover_server.backends.base import (
    BackendError,
)
from prover_server.jobs.ledger import Allowance
from prover_server.settings import Settings
from tests.backends.ibm_calls import TASK, raises_plainly, submit
from tests.conftest import ROOT
from tests.ibm_stand_in.account import API_KEY


def test_an_exhausted_instance_gets_no_submission(ibm, remote):
    ibm.usage["usage_limit_reached"] = True
    raises_plainly(BackendError, submit, remote, match="used up")
    assert ibm.submissions == 0


def test_submissions_are_paced_to_what_ibm_takes(ibm, remote):
    assert Allowance.of(Settings(), remote).submissions_per_minute == ibm.per_minute == 5


def test_an_instance_with_too_little_time_left_gets_no_submission(ibm, remote):
    ibm.usage |= {"usage_limit_seconds": 600, "usage_consumed_seconds": 599}
    raises_plainly(BackendError, submit, remote, match="has 1 left")
    assert ibm.submissions == 0


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("QISKIT_IBM_INSTANCE", "", "will not guess"),
        ("QISKIT_IBM_INSTANCE", "auto", "will not guess"),
        ("QISKIT_IBM_INSTANCE", "unheard-of", "no such instance"),
        ("QISKIT_IBM_TOKEN", "", "no IBM account"),
        ("QISKIT_IBM_TOKEN", "wrong", "refused the prover's credentials"),
    ],
)
def test_account_faults_are_named(ibm, remote, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    raises_plainly(BackendError, remote.prepare, TASK, match=message)
    assert not ibm.requests["devices"]


def test_the_command_that_confirms_an_account(ibm, capsys):
    assert runpy.run_path(str(ROOT / "examples" / "confirm_ibm.py"))["confirm"]("ibm")
    assert "Found by its tag: True" in capsys.readouterr().out
    assert ibm.submissions == 1


def test_a_saved_account_may_name_its_instance(ibm, remote, monkeypatch, tmp_path):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    account = {"token": API_KEY, "instance": "paid", "url": ibm.env["QISKIT_IBM_URL"]}
    saved = {"mine": account | {"channel": "ibm_quantum_platform"}}
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    assert submit(remote) == ibm.jobs[0].id
