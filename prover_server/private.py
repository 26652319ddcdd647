"""The prover that `qverify --backend NAME` starts for one command.

Its argument is a JSON object of settings. It answers with lines of JSON on stdout, and stops when
stdin closes. A simulator leaves nothing behind; a paid backend keeps its jobs in the user's folder.
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shared.errors import NEEDS_PROVER_EXTRA, QverifyError
from shared.wire.backends import PrivateAddress

if TYPE_CHECKING:
    from prover_server.backends.base import RemoteBackend
    from prover_server.settings import Settings

_POLL_SECONDS = 1  # For a job that outlives its command. Nobody is waiting on this.


class _Parent:
    """The pipes to the `qverify` command, moved off stdin and stdout as a provider may use them."""

    def __init__(self) -> None:
        self._from, self._to = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.on_exit: Callable[[], None] = lambda: os._exit(0)
        threading.Thread(target=self._follow, daemon=True).start()

    def tell(self, **message: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(self._to, json.dumps(message).encode() + b"\n")

    def _follow(self) -> None:
        os.read(self._from, 1)
        self.on_exit()


def main() -> None:
    parent = _Parent()
    try:
        _serve(parent, json.loads(sys.argv[1]))
    except ModuleNotFoundError as error:
        parent.tell(error=f"a private prover {NEEDS_PROVER_EXTRA} ({error.name} is missing)")
    except (QverifyError, OSError) as error:
        parent.tell(error=str(error))
    threading.Event().wait()  # When the parent exits, this process tidies up and ends.


def _serve(parent: _Parent, options: dict[str, Any]) -> None:
    from prover_server.backends.base import RemoteBackend
    from prover_server.personal import personal_settings
    from prover_server.serve import backend_of, serve_forever

    token = secrets.token_urlsafe()
    settings = personal_settings(**options, port=0, log_level="warning", token=token)
    backend = backend_of(settings)
    device = ""
    if isinstance(backend, RemoteBackend):
        from prover_server.backends.provider import PaidBackend

        settings = _keep_jobs(parent, settings, backend)
        device = backend.payer if isinstance(backend, PaidBackend) else ""
    else:
        folder = Path(tempfile.mkdtemp(prefix="qprover-"))
        settings = settings.model_copy(update={"state": folder})

        def clean_up_and_exit() -> None:
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(0)

        parent.on_exit = clean_up_and_exit

    def announce(url: str) -> None:
        is_paid = isinstance(backend, RemoteBackend)
        parent.tell(**asdict(PrivateAddress(url, settings.tokens[0], is_paid, device)))

    serve_forever(settings, backend, on_ready=announce, has_one_user=True)


def _keep_jobs(parent: _Parent, settings: Settings, backend: RemoteBackend) -> Settings:
    """Store a paid backend's jobs in the user's folder, and plan for the command's end."""
    from filelock import FileLock, Timeout
    from pydantic import SecretStr

    from prover_server.backends.provider import PaidBackend
    from prover_server.personal import default_state, from_now_on, open_store

    folder, began = default_state("backends", backend), time.time()
    changes: dict[str, Any] = {"state": folder, "token": SecretStr(_stored_token(folder))}
    if settings.shot_budget is None and settings.seconds_budget is None:
        changes["shot_budget"] = 0  # It can still estimate, and list and collect jobs.
    settings = settings.model_copy(update=changes)

    # Several commands may share this folder. An unsent job may belong to one that is still running,
    # so only the command that holds this lock may discard such jobs.
    first = FileLock(folder / "first.lock", thread_local=False)
    with suppress(Timeout):
        first.acquire(blocking=False)
    with open_store(settings, backend) as store:
        if first.is_locked:
            store.discard_unsent()
        settings = from_now_on(settings, store)

    def leave() -> None:
        try:
            with open_store(settings, backend) as store:
                if first.is_locked:
                    store.discard_unsent()

                def has_running_job() -> bool:
                    return any((job.claimed_at or 0) >= began for job in store.unfinished())

                if (
                    isinstance(backend, PaidBackend)
                    and not backend.can_retrieve
                    and has_running_job()
                ):
                    parent.tell(
                        stays=f"{backend.name} cannot find a job again, so process {os.getpid()} "
                        f"stays until its shots are saved. Repeat the command to get them."
                    )
                    while has_running_job():
                        time.sleep(_POLL_SECONDS)
        finally:
            signal.raise_signal(signal.SIGTERM)  # The server lets a submission finish.

    parent.on_exit = leave
    return settings


def _stored_token(folder: Path) -> str:
    """A job belongs to a token, so the next command needs the same one to find it."""
    from filelock import FileLock

    from shared.outputs import write_output

    path = folder / "token"
    with FileLock(folder / "token.lock"):
        if not path.exists():
            write_output(path, secrets.token_urlsafe())
        return path.read_text()


if __name__ == "__main__":
    main()
