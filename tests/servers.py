"""Real prover processes on loopback.

Most of a server's start is imports. So servers are forked from one process that has made them.
"""

import json
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import httpx

COMMAND = [sys.executable, "-m", "prover_server"]
QUICK_UPKEEP = {"prover_server.jobs.engine._UPKEEP_SECONDS": 0.2}
_START_SECONDS = 90

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(f"prover_server.{name}" for name in ("serve", "api.app", "api.server")),
        *("pydantic.v1", "qiskit_ibm_runtime", "pytest", __name__),
    ]
)


@dataclass
class RunningProver:
    url: str
    process: subprocess.Popen
    log_path: Path
    http: httpx.Client  # Aimed at `url`, with the server's first token.

    @property
    def log(self):
        return self.log_path.read_text()

    def events(self, name):
        entries = map(json.loads, self.log.splitlines())
        return [entry for entry in entries if entry["event"] == name]

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running_prover(*flags, env=None, cwd=None, command=None, constants=None):
    """Run `qprover serve` on a free port. Its state is temporary, unless flags or cwd place it.

    Args:
        command: Start this, such as `COMMAND`, as an operator would, instead of forking.
        constants: New values for a fork's constants, by dotted name, to shorten a fixed wait.
    """
    with tempfile.TemporaryDirectory() as folder:
        out, log = Path(folder, "out"), Path(folder, "log")
        state = [] if cwd else ["--state", Path(folder, "state")]
        environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
        arguments = ["serve", "--port", "0", *map(str, [*state, *flags])]
        with out.open("w") as stdout, log.open("w") as stderr:
            if command:
                streams = {"stdout": stdout, "stderr": stderr}
                process = subprocess.Popen(command + arguments, env=environment, cwd=cwd, **streams)
            else:
                given = arguments, environment, cwd or Path.cwd(), out, log, constants or {}
                process = _Fork(target=_serve, args=given)
                process.start()
        try:
            eventually(
                lambda: "\n" in out.read_text() or process.poll() is not None, _START_SECONDS
            )
            line = out.read_text()
            assert line.startswith("listening on "), f"the prover did not start:\n{log.read_text()}"
            url, token = line.split()[-1], environment.get("QPROVER_TOKEN", "").split(",")[0]
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(base_url=url, headers=headers, timeout=90) as http:
                yield RunningProver(url, process, log, http)
        finally:
            process.kill()
            process.wait()


def eventually(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


class _Fork(_FORKS.Process):
    """It adds the methods of `Popen` that the tests use."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _serve(arguments, environment, cwd, out, log, constants):
    from prover_server.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    for number, path in enumerate([out, log], 1):
        os.dup2(os.open(path, os.O_WRONLY), number)
    for name, value in constants.items():
        module, _, constant = name.rpartition(".")
        setattr(pkgutil.resolve_name(module), constant, value)
    # Or its workers would each import pytest.
    sys.modules["__main__"] = ModuleType("__main__")
    sys.exit(main(arguments))
