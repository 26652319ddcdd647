"""IBM's real client, logged in to the stand-in."""

import logging

import pytest

from prover_server.backends.ibm import service
from tests.backends.helpers import backend
from tests.ibm_stand_in.account import API_KEY, CRN
from tests.ibm_stand_in.service import IbmStandIn


@pytest.fixture
def ibm(monkeypatch, tmp_path, caplog):
    saved = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(saved, str(tmp_path / "saved.json"))
    monkeypatch.setattr(logging.getLogger("qiskit_ibm_runtime"), "propagate", True)
    caplog.set_level(logging.INFO)
    service.log_out()
    with IbmStandIn() as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in
    logged = "".join(record.getMessage() for record in caplog.get_records("call"))
    assert API_KEY not in logged
    assert CRN not in logged


@pytest.fixture
def remote(ibm):
    return backend("ibm", max_execution_seconds=77)
