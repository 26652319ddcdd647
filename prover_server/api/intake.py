"""Turns a request into a stored job. Each token's requests are parsed one at a time."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import anyio
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from prover_server.api import reading
from prover_server.api.reading import Body
from prover_server.backends.base import Backend, BackendError
from prover_server.isolation import call_in
from prover_server.jobs import orders
from prover_server.jobs.engine import Engine
from prover_server.jobs.orders import Kind
from prover_server.jobs.store import Job
from prover_server.oracles import Offer
from shared.errors import InputError
from shared.limits import MAX_REQUEST_BYTES
from shared.wire.bodies import Estimate
from shared.workers import Pool

T = TypeVar("T")
A = TypeVar("A")

_BODY_SECONDS = 30  # A body has at most 1 MB, so only a stalled client takes longer.
_READING_SECONDS = 60  # Bounds the search for a large target's decision diagram, or an estimate.
_TURN_SECONDS = 5  # A request that waits longer behind its token's others gets 429.


class Intake:
    """`readers` parse large requests and make estimates, which can be slow or crash."""

    def __init__(self, engine: Engine, oracles: Mapping[str, Offer], readers: Pool) -> None:
        self._engine = engine
        self._oracles = oracles
        self._readers = readers
        self._reading = anyio.CapacityLimiter(readers.size)
        self._turns: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def accept(
        self, kind: Kind, request: Request, *, key: str | None, width: int | None, must_exist: bool
    ) -> Job:
        body, owner = Body(kind, await _receive(request), self._oracles), request.user
        key = self._engine.scoped_key(owner, key) if key else None
        # A retry finds its job even if the oracle has since gone, or the budget is spent.
        if key and (job := await run_in_threadpool(self._engine.store.with_key, key)):
            request_hash = await self._read(reading.request_hash, body, owner)
        elif must_exist:
            raise HTTPException(412, "no job has this key here, so there is nothing to resume")
        else:
            admission, request_hash = await self._read(reading.admit, body, owner)
            if width not in (None, admission.width):
                raise InputError(
                    f"the widths differ: the function has {admission.width} variables, "
                    f"and the verifier expects {width}"
                )
            job = await run_in_threadpool(
                self._engine.add, admission, owner=owner, key=key, request_hash=request_hash
            )
        if job.request_hash != request_hash:
            raise InputError("this Idempotency-Key was already used with another request")
        return job

    async def estimate(self, kind: Kind, request: Request) -> Estimate:
        body = Body(kind, await _receive(request), self._oracles)
        admission, _ = await self._read(partial(reading.admit, to_run=False), body, request.user)
        return await self._in_reader(orders.estimate, admission.order, request.user)

    async def _read(self, function: Callable[[Backend, Body], T], body: Body, owner: str) -> T:
        if body.is_quick_to_read:
            async with self._turn(owner, "thread"):
                return await run_in_threadpool(function, self._engine.backend, body)
        try:
            return await self._in_reader(function, body, owner)
        except BackendError as error:
            raise InputError(f"the request could not be read: {error}") from None

    async def _in_reader(self, function: Callable[[Backend, A], T], argument: A, owner: str) -> T:
        def call() -> T:
            with self._readers.worker() as worker:
                return call_in(worker, function, argument, timeout=_READING_SECONDS)

        async with self._turn(owner, "reader"):
            return await anyio.to_thread.run_sync(call, limiter=self._reading)

    @asynccontextmanager
    async def _turn(self, owner: str, lane: str) -> AsyncIterator[None]:
        """Wait for the token's turn in this lane. With two lanes, slow requests block no others."""
        lock = self._turns[owner, lane]
        try:
            async with asyncio.timeout(_TURN_SECONDS):
                await lock.acquire()
        except TimeoutError:
            raise HTTPException(429, "too many of your requests are waiting to be read") from None
        try:
            yield
        finally:
            lock.release()


async def _receive(request: Request) -> bytes:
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
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {_BODY_SECONDS} s") from None
    return bytes(body)
