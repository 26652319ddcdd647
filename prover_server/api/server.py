"""Uvicorn, extended to announce its URL and to shut down without losing a job."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from types import FrameType

import uvicorn
from fastapi import FastAPI

from prover_server.api.answers import Answers
from prover_server.jobs.engine import Engine
from prover_server.logs import log
from shared.errors import InputError

# Seconds that a shutdown waits for each kind of work. A simulation can simply run again, while a
# submission that is cut off leaves it unknown whether the provider made a job.
_SIMULATION_GRACE = 5
_DOWNLOAD_GRACE = 15
_SUBMISSION_GRACE = 40


class Server(uvicorn.Server):
    def __init__(
        self, app: FastAPI, engine: Engine, answers: Answers, on_ready: Callable[[str], object]
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,  # Longer than a proxy's usual 60 s, so the proxy closes first.
            timeout_graceful_shutdown=_DOWNLOAD_GRACE,
            ssl_certfile=engine.settings.tls_cert,
            ssl_keyfile=engine.settings.tls_key,
        )
        try:
            config.load()
        except OSError as error:
            raise InputError(f"cannot load --tls-cert and --tls-key: {error}") from None
        super().__init__(config)
        self._engine = engine
        self._answers = answers
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        scheme = "https" if self.config.ssl else "http"
        url = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
        engine = self._engine
        log("started", url=url, executor=engine.executor, backend=engine.backend.name)
        if url_file := engine.settings.url_file:
            try:
                url_file.write_text(f"{url}\n")
            except OSError as error:
                log("cannot write --url-file", logging.WARNING, detail=error.strerror)
        self._on_ready(url)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second signal ends the wait. Unlike uvicorn's, this does not raise the signal again."""
        self.force_exit = self.should_exit
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        began, runner = time.monotonic(), self._engine.runner
        log("stopping")
        runner.stopping.set()
        closing = asyncio.create_task(super().shutdown(sockets))
        await self._drain("simulation", until=began + _SIMULATION_GRACE)
        self._answers.shutting_down = True
        await closing
        await self._drain("submission", until=began + _SUBMISSION_GRACE)
        self._engine.stop()

    async def _drain(self, activity: str, *, until: float) -> None:
        while self._engine.runner.is_doing(activity):
            if self.force_exit or time.monotonic() > until:
                return
            await asyncio.sleep(0.05)
