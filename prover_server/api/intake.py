"""From a request's body to a recorded job, with all heavy work off the event loop."""

import asyncio
import secrets
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import anyio
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from prover_server.backends.base import BackendError
from prover_server.jobs import orders
from prover_server.jobs.engine import Engine, digest
from prover_server.jobs.orders import Admission, Kind, Order
from prover_server.jobs.store import Job, QueueFullError
from prover_server.workers import Pool
from shared.errors import InputError
from shared.limits import MAX_REQUEST_BYTES
from shared.targets import Target
from shared.wire import Estimate, JobRequest

T = TypeVar("T")
R = TypeVar("R", bound=JobRequest)

READERS = 2
_BODY_SECONDS = 30
_READING_SECONDS = 60
_SMALL_EXPRESSION = 2000


async def read_body(request: Request, model: type[R]) -> R:
    too_large = HTTPException(413, f"the body has more than {MAX_REQUEST_BYTES:,} bytes, the limit")
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise too_large
        return model.model_validate_json(body)  # Unlike `json`, it bounds the nesting.
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {_BODY_SECONDS} s") from None
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None


class Intake:
    """`readers` are processes of their own, so that a refusal never waits for a simulation."""

    def __init__(self, engine: Engine, oracles: Mapping[str, Target], readers: Pool) -> None:
        self._engine = engine
        self._oracles = {name: target.to_json() for name, target in oracles.items()}
        self._readers = readers
        self._reading = anyio.CapacityLimiter(READERS)

    async def accept(
        self, kind: Kind, body: JobRequest, *, owner: str, key: str | None, width: int | None
    ) -> Job:
        request = body.model_dump(mode="json", exclude_none=True)
        request_hash = digest(kind, request)
        key = self._engine.scoped_key(owner, key) if key else None
        # A retry finds its job even if the oracle has since gone, or the budget is spent.
        job = await run_in_threadpool(self._engine.store.with_key, key) if key else None
        if job is None:
            admission = await self._admit(kind, request, width)
            job = await run_in_threadpool(
                self._engine.add, admission, owner=owner, key=key, request_hash=request_hash
            )
        if job.request_hash != request_hash:
            raise InputError("this Idempotency-Key was already used with another request")
        return job

    async def estimate(self, body: JobRequest) -> Estimate:
        admission = await self._admit("samples", body.model_dump(exclude_none=True), None)
        return await self._in_reader(orders.estimate, admission.order)

    async def _admit(self, kind: Kind, request: dict[str, Any], width: int | None) -> Admission:
        request = {"seed": secrets.randbits(63)} | request
        if (name := request.pop("oracle", None)) is not None:
            if name not in self._oracles:
                raise HTTPException(404, "there is no such oracle: GET /v1/oracles lists them")
            request["target"] = self._oracles[name]
        order = Order(uuid.uuid4().hex, kind, request)
        if kind == "samples" and _is_quick_to_read(request["target"]):
            admission = await run_in_threadpool(orders.admit, self._engine.backend, order)
        else:
            try:
                admission = await self._in_reader(orders.admit, order)
            except BackendError as error:
                raise InputError(f"the request could not be read: {error}") from None
        if width not in (None, admission.width):
            raise InputError(
                f"the widths differ: the function has {admission.width} variables, "
                f"and the verifier expects {width}"
            )
        return admission

    async def _in_reader(self, function: Callable[[Any, Order], T], order: Order) -> T:
        def call() -> T:
            with self._readers.worker() as worker:
                return worker.call(function, order, timeout=_READING_SECONDS)

        if self._reading.statistics().tasks_waiting >= self._engine.settings.max_queue:
            raise QueueFullError("too many requests are waiting to be read")
        return await anyio.to_thread.run_sync(call, limiter=self._reading)


def _is_quick_to_read(target: Mapping[str, Any]) -> bool:
    return "qasm" not in target and len(str(target.get("expression"))) < _SMALL_EXPRESSION
