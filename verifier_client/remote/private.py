"""The prover that `--backend` starts: another process, since the verifier never imports one."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cached_property
from typing import IO, Any, Self, cast

from shared.errors import InputError, NoVerdictError
from shared.progress import working
from shared.wire.backends import PrivateAddress

_SHOWN_LOG_BYTES = 2000  # The end of a traceback.


class PrivateProver:
    """It starts at once, and stops when its standard input closes, however this process ends.

    Args:
        settings: Those of `qprover serve`. A paid backend can spend nothing without a budget.
    """

    def __init__(self, **settings: Any) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            # Without -P, a package named `shared` in the current folder would be taken for ours.
            [sys.executable, "-P", "-m", "prover_server.private", json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C must not stop it in the middle of a submission.
        )
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._lines = cast(IO[bytes], self._process.stdout)

    @cached_property
    def address(self) -> PrivateAddress:
        """Wait until it listens."""
        with working("starting the prover"):
            line = self._lines.readline()
        if not line:
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _SHOWN_LOG_BYTES))
            log = self._log.read().decode(errors="replace")
            raise NoVerdictError(f"the private prover did not start:\n{log}")
        answer = json.loads(line)
        if "error" in answer:
            raise InputError(answer["error"])
        return PrivateAddress(**answer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._log, self._lines:
            self._stdin.close()
            for message in map(json.loads, self._lines):
                if "stays" in message:
                    print(message["stays"], file=sys.stderr)
                    threading.Thread(target=self._process.wait, daemon=True).start()
                    return
        self._process.wait()
