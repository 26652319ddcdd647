"""Real prover processes on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

COMMAND = [sys.executable, "-m", "prover_server"]
_START_SECONDS = 90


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
def running_prover(*flags, env=None, cwd=None, prefix=()):
    """Run `qprover serve` on a free port. Its state is temporary, unless flags or cwd place it."""
    with tempfile.TemporaryDirectory() as folder:
        log_path = Path(folder, "log")
        state = [] if cwd else ["--state", Path(folder, "state")]
        environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
        command = [*prefix, *COMMAND, "serve", "--port", "0", *map(str, [*state, *flags])]
        with (
            log_path.open("w") as log,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment, cwd=cwd
            ) as process,
        ):
            try:
                url = _announced_url(process, log_path)
                token = environment.get("QPROVER_TOKEN", "").split(",")[0]
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                with httpx.Client(base_url=url, headers=headers, timeout=90) as http:
                    yield RunningProver(url, process, log_path, http)
            finally:
                process.kill()


def eventually(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def _announced_url(process, log_path):
    watchdog = threading.Timer(_START_SECONDS, process.kill)
    watchdog.start()
    line = process.stdout.readline()
    watchdog.cancel()
    assert line.startswith("listening on "), f"the prover did not start:\n{log_path.read_text()}"
    return line.split()[-1]
