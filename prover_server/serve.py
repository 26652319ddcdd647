"""`qprover serve`: checks the settings, and puts the parts together."""

import gc
import os
import socket
from collections.abc import Callable
from functools import partial
from operator import methodcaller

from prover_server import logs
from prover_server.backends.base import Backend, RemoteBackend
from prover_server.backends.registry import make_backend
from prover_server.oracles import load_oracles
from prover_server.settings import Settings
from shared.errors import InputError
from shared.noise import Noise
from shared.workers import GC_THRESHOLD, Pool

# Processes that parse large requests. A token gets one at a time, so another is always free.
_READERS = 2


def _announce(url: str) -> None:
    print(f"listening on {url}", flush=True)


def serve_forever(
    settings: Settings,
    backend: Backend | None = None,
    on_ready: Callable[[str], object] = _announce,
    *,
    has_one_user: bool = False,
) -> None:
    """Serve this backend, or else the one that the settings name. `on_ready` gets the URL.

    Requests are usually parsed and estimated by separate workers, so that nobody's request waits
    for another's simulation. With one user the same workers do both, and compile a circuit once.
    """
    gc.set_threshold(GC_THRESHOLD)
    logs.configure(settings.log_level, settings.secrets)
    backend = backend or backend_of(settings)
    secrets = settings.secrets
    if isinstance(backend, RemoteBackend):
        settings.require_spending_controls()
        secrets += backend.secrets
    configure_logs = partial(logs.configure, settings.log_level, secrets)
    configure_logs()

    def pool(size: int) -> Pool:
        return Pool(size, backend, setup=configure_logs, max_megabytes=settings.worker_megabytes)

    oracles = load_oracles(settings.oracles) if settings.oracles else {}
    listener = _listen(settings)
    with pool(settings.workers) as simulators, pool(_READERS) as readers:
        with simulators.worker() as worker:
            worker.start(methodcaller("warm_up"))
        if isinstance(backend, RemoteBackend):
            # Import Qiskit in the main thread. It crashes if the thread that imported it ends.
            backend.warm_up()
        # Imported only now, so that the worker warms up meanwhile on another core.
        from prover_server.api.answers import Answers
        from prover_server.api.app import make_app
        from prover_server.api.server import Server
        from prover_server.jobs.engine import Engine

        engine = Engine(settings, backend, simulators)
        answers = Answers(engine)
        app = make_app(engine, answers, oracles, simulators if has_one_user else readers)
        server = Server(app, engine, answers, on_ready)
        engine.start()
        server.run([listener])
        logs.log("stopped")
        # Exit without unwinding. Unfinished jobs must stay pending for the next server, and would
        # fail if they saw their workers killed.
        os._exit(0)


def backend_of(settings: Settings) -> Backend:
    return make_backend(
        settings.backend,
        noise=Noise.parse(settings.noise),
        behaviour=settings.behaviour,
        max_execution_seconds=settings.max_device_seconds,
        read_timeout=settings.remote_timeout,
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
