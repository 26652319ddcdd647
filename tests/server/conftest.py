import json
import os
import uuid

import pytest
import sqlalchemy as sa

from tests.server.calls import ALICE, BOB, ORACLE
from tests.servers import running_prover


@pytest.fixture(scope="session")
def oracles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracles")
    (folder / "secret.json").write_text(json.dumps(ORACLE))
    (folder / "notes.txt").write_text("not a target")
    return folder


@pytest.fixture(scope="session")
def prover(oracles):
    """An `exact` prover with two tokens."""
    env = {"QPROVER_TOKEN": f"{ALICE},{BOB}", "QPROVER_BACKEND": "exact"}
    with running_prover("--oracles", oracles, env=env) as running:
        yield running


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server (.ci/services starts one)")
    address, name = sa.make_url(url), f"test_{uuid.uuid4().hex}"
    admin = sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        isolation_level="AUTOCOMMIT",
        poolclass=sa.NullPool,
    )
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    yield address.set(database=name).render_as_string(hide_password=False)
    with admin.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
