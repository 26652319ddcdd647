import json
import os
import runpy
import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from verifier_client.cli.main import main

ROOT = Path(__file__).parents[1]
GUARD = ROOT / "tests" / "guard"

runpy.run_path(str(GUARD / "sitecustomize.py"))
os.environ["PYTHONPATH"] = str(GUARD)
# The tests start hundreds of processes, which would otherwise each compile the whole project.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for name in list(os.environ):
    if name.upper().endswith("_PROXY") or name.startswith(("QISKIT_IBM", "QPROVER_", "QVERIFY_")):
        del os.environ[name]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def state_home(tmp_path_factory, monkeypatch):
    """Each test has its own folder of unfinished jobs, and never the user's."""
    folder = tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def qverify(capsys):
    """Run the command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public device data is not beside the checkout")
    return folder
