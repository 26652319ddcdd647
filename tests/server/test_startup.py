import logging
import os
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import trustme

from prover_server import logs
from prover_server.cli import main
from prover_server.settings import Settings
from tests.server.calls import ALICE, PARITY, refusal
from tests.servers import COMMAND, running_prover


@pytest.fixture
def refused(monkeypatch, capsys, tmp_path):
    """Run a command that must stop before it serves, and return its one line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logs, "configure", lambda *_: None)

    def run(*arguments, **env):
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        assert main([str(argument) for argument in arguments]) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        return err

    return run


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "QPROVER_TOKEN"),
        ([], {"QPROVER_HOST": "::", "QPROVER_TOKEN": " , "}, "QPROVER_TOKEN"),
        (["--host", ""], {}, "--host"),
        (["--backend", "ibm", "--shot-budget", "9"], {}, "QPROVER_TOKEN"),
        (["--backend", "ibm_fez"], {"QPROVER_TOKEN": ALICE}, "--shot-budget"),
        (["--backend", "ibm", "--shot-budget", "9"], {"QPROVER_TOKEN": ALICE}, "--state"),
        (
            ["--backend", "ibm", "--shot-budget", "9"],
            {"QPROVER_TOKEN": ALICE, "QPROVER_STATE": "~/state"},
            "absolute",
        ),
        (["--backend", "abacus"], {"QPROVER_BACKEND": "exact"}, "abacus"),
        (["--noise", "readout:2"], {}, "readout:RATE"),
        (["--behaviour", "sulk"], {}, "sulk"),
        (["--oracles", "absent"], {}, "absent"),
        (["--workers", "0"], {}, "--workers"),
        (["--job-timeout", "nan"], {}, "--job-timeout"),
        (["--tls-key", "key.pem"], {}, "--tls-cert"),
        (["--database", f"mysql://user:{ALICE}@localhost/jobs"], {}, "postgres"),
        (["--database", f"postgresql://user:{ALICE}@[::1/jobs"], {}, "PASSWORD@HOST"),
        (["--database", f"postgresql://user:{ALICE}/jobs"], {}, "PASSWORD@HOST"),
    ],
)
def test_unsafe_or_wrong_settings_get_one_line(refused, flags, env, cause):
    message = refused("serve", *flags, **env)
    assert cause in message
    assert ALICE not in message


def test_a_word_of_a_passphrase_is_no_token():
    assert Settings(token="correct horse, staple ,").tokens == ["correct horse", "staple"]


def test_a_broken_or_twice_named_oracle_is_named(refused, tmp_path):
    (tmp_path / "f.json").write_text("{")
    assert "f.json" in refused("serve", "--oracles", tmp_path)
    (tmp_path / "f.json").write_text('{"n": 1, "expression": "x0"}')
    (tmp_path / "f.qasm").write_text("OPENQASM 2.0; qreg q[2]; CX q[0], q[1];")
    assert "two files" in refused("serve", "--oracles", tmp_path)


def test_a_port_in_use_is_named(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in refused("serve", "--port", port)


def test_recover_needs_an_existing_state(refused):
    assert "no state folder" in refused("recover")


def test_recover_reads_a_state_that_no_server_has_used(tmp_path):
    command = [*COMMAND, "recover", "--state", tmp_path]
    assert subprocess.check_output(command, text=True) == "no server holds a job\n"


def test_a_damaged_database_is_left_alone_and_no_worker_holds_up_the_exit(tmp_path):
    (tmp_path / "jobs.sqlite").write_text("not a database " * 100)
    command = [*COMMAND, "serve", "--port", "0", "--backend", "exact", "--state", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert (tmp_path / "jobs.sqlite").read_text() == "not a database " * 100


def test_tls_is_served_and_without_a_token_only_to_loopback_names(tmp_path, monkeypatch):
    monkeypatch.setenv("QPROVER_URL_FILE", str(tmp_path / "url"))
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)
    body = {"target": PARITY, "shots": 1}
    with (
        running_prover("--backend", "exact", "--tls-cert", pem) as prover,
        httpx.Client(base_url=prover.url, verify=trusting, timeout=60) as http,
    ):
        assert prover.url.startswith("https://127.0.0.1:")
        assert main(["health"]) == 0
        monkeypatch.delenv("QPROVER_URL_FILE")
        monkeypatch.setenv("QPROVER_PORT", prover.url.rpartition(":")[2])
        assert main(["health"]) == 3
        monkeypatch.setenv("QPROVER_TLS_CERT", str(pem))
        assert main(["health"]) == 0
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            prover.http.get("/healthz")
        for host in ("127.0.0.1", "localhost:8000", "[::1]:8000", "[::1]"):
            assert http.post("/v1/samples", json=body, headers={"Host": host}).status_code == 200
        for headers in (
            {"Host": "rebound.example"},
            {"Host": "rebound.example", "Origin": "http://rebound.example"},
            {"Host": "localhost.rebound.example"},
            {"Origin": "http://localhost:3000"},
            {"X-Forwarded-For": "192.0.2.1"},
        ):
            refusal(http.post("/v1/samples", json=body, headers=headers), 403)


def test_the_server_process_imports_no_qiskit():
    modules = "prover_server.serve, prover_server.api.app, prover_server.api.server"
    code = f"import sys, {modules}; sys.exit('qiskit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_log_line_holds_no_secret_and_no_exception_message():
    definition = "x3 ^ x17"
    try:
        raise ValueError(definition)
    except ValueError:
        record = logging.makeLogRecord({"msg": f"key {ALICE}", "exc_info": sys.exc_info()})
    record.levelname = "ERROR"
    line = logs._JsonFormatter([ALICE]).format(record)
    assert "ValueError" in line
    assert ALICE not in line
    assert definition not in line


def test_compose_accepts_the_file():
    for compose in (["docker", "compose"], ["docker-compose"]):
        if not shutil.which(compose[0]):
            continue
        if subprocess.run([*compose, "version", "--short"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Compose is not installed (.ci/services installs it)")
    run = subprocess.run(
        [*compose, "--profile", "postgres", "config", "--services"],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
        env={name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
    )
    assert run.returncode == 0, run.stderr
    assert {"honest", "dishonest", "integration-test", "postgres"} < set(run.stdout.split())
