"""`qprover serve`: checks the settings, and puts the parts together."""

import multiprocessing
import os
import socket
from collections.abc import Callable
from functools import partial

from prover_server import logs
from prover_server.backends.base import Backend, RemoteBackend
from prover_server.backends.registry import make_backend
from prover_server.oracles import load_oracles
from prover_server.settings import Settings
from prover_server.workers import Pool
from shared.errors import InputError
from shared.noise import Noise


def _announce(url: str) -> None:
    print(f"listening on {url}", flush=True)


def serve_forever(
    settings: Settings,
    backend: Backend | None = None,
    on_ready: Callable[[str], object] = _announce,
) -> None:
    """Serve this backend, or else the one that the settings name. `on_ready` gets the URL."""
    logs.configure(settings.log_level, settings.secrets)
    backend = backend or backend_of(settings)
    secrets = settings.secrets
    if isinstance(backend, RemoteBackend):
        settings.require_spending_controls()
        secrets += backend.secrets
    configure_logs = partial(logs.configure, settings.log_level, secrets)
    configure_logs()
    pool = partial(
        Pool, backend=backend, setup=configure_logs, max_megabytes=settings.worker_megabytes
    )
    oracles = load_oracles(settings.oracles) if settings.oracles else {}
    listener = _listen(settings)
    simulators = pool(settings.workers)
    try:
        with simulators.worker() as worker:
            worker.start(warm=True)
        if isinstance(backend, RemoteBackend):
            # Threads here follow remote jobs, and Qiskit crashes if the one that imported it ends.
            backend.warm_up()
        # Imported only now, so that the worker warms up meanwhile on another core.
        from prover_server.api.answers import Answers
        from prover_server.api.app import make_app
        from prover_server.api.intake import READERS
        from prover_server.api.server import Server
        from prover_server.jobs.engine import Engine

        engine = Engine(settings, backend, simulators)
        answers = Answers(engine)
        app = make_app(engine, answers, oracles, pool(READERS))
        server = Server(app, engine, answers, on_ready)
        engine.start()
        server.run([listener])
    except BaseException:
        for process in multiprocessing.active_children():
            process.kill()  # Python's exit would wait for them, since they ignore SIGTERM.
        raise
    logs.log("stopped")
    # Unfinished workflows must stay pending, as after a crash, so their threads are not unwound.
    os._exit(0)


def backend_of(settings: Settings, *, private: bool = False) -> Backend:
    return make_backend(
        settings.backend,
        noise=Noise.parse(settings.noise),
        behaviour=settings.behaviour,
        max_execution_seconds=settings.max_device_seconds,
        read_timeout=settings.remote_timeout,
        private=private,
    )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {settings.port} of {settings.host}: {error.strerror}"
        ) from None
    # Connections inherit this. Without it, each reply's body waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
