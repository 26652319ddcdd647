"""Waiting for a job, and the answer that its state calls for."""

import asyncio
import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from fastapi import HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from prover_server.api.problems import problem
from prover_server.jobs.engine import Engine
from prover_server.jobs.store import PIECE_BYTES, Job
from shared.wire.bodies import JobStatus

_JSON = "application/json"
# Seconds. Neither wait is longer than the 60 s after which proxies usually give up.
_DEFAULT_WAIT = 30
_MAX_WAIT = 60
_POLL_SECONDS = 0.5  # For jobs that another server runs. This server's own jobs signal at once.
_ENDINGS = {
    "failed": (424, "failed"),
    "cancelled": (409, "was cancelled"),
    "expired": (410, "has expired"),
}


def wait_seconds(prefer: str | None) -> float:
    """Read a Prefer header. As RFC 7240 asks, what is not understood is ignored."""
    if match := re.search(r'\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)', prefer or "", re.IGNORECASE):
        return min(float(match[1]), _MAX_WAIT)
    return 0 if "respond-async" in (prefer or "") else _DEFAULT_WAIT


class Answers:
    """The responses about jobs. Once `shutting_down` is set, no request waits for its job."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.shutting_down = False

    async def find(self, job_id: str, owner: str, *, wait: float = 0) -> Job:
        """Return the owner's job when it ends, or as it stands after the wait."""
        deadline = time.monotonic() + wait
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        signals = self._engine.runner.signals
        with signals.listening(job_id, lambda: loop.call_soon_threadsafe(changed.set)):
            while True:
                changed.clear()
                job = await self._get(job_id, owner)
                left = deadline - time.monotonic()
                if not job.unfinished or left <= 0 or self.shutting_down:
                    return job
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(left, _POLL_SECONDS))

    async def result(
        self, job_id: str, owner: str, prefer: str | None, *, partial: bool = False
    ) -> Response:
        """With `partial`, a failed or cancelled job answers with the shots that it did get."""
        job = await self.find(job_id, owner, wait=wait_seconds(prefer))
        if job.unfinished:
            headers = {"Location": f"/v1/jobs/{job.id}/result"}
            return Response(self.status(job).model_dump_json(), 202, headers, _JSON)
        has_some_shots = job.state in ("failed", "cancelled") and bool(job.reply_size)
        if job.state in _ENDINGS and not (partial and has_some_shots):
            status, ending = _ENDINGS[job.state]
            why = f": {job.detail}" if job.detail else ""
            hint = ", and `qverify jobs ID --save FILE` fetches them" if has_some_shots else ""
            return problem(status, f"job {job.id} {ending}{why}{hint}")
        pieces = self._engine.reply(job)
        if (job.reply_size or 0) <= PIECE_BYTES:
            return Response(await run_in_threadpool(b"".join, pieces), media_type=_JSON)
        return StreamingResponse(pieces, 200, {"Content-Length": str(job.reply_size)}, _JSON)

    def status(self, job: Job) -> JobStatus:
        detail = job.detail
        if job.unfinished and job.queue != self._engine.queue:
            detail = f"it waits for a prover with its original settings ({job.backend})"
        elif job.unfinished and (fault := self._engine.runner.stalled.get(job.id)):
            detail = f"{fault}; the job is kept, and will continue once that is fixed"
        elif job.unfinished and job.cancel_requested:
            detail = f"cancelling; {detail}" if detail else "cancelling"
        return JobStatus(
            job_id=job.id,
            kind=job.kind,
            state=job.state,
            backend=job.backend,
            shots=job.shots,
            created_at=datetime.fromtimestamp(job.created_at, UTC).isoformat(timespec="seconds"),
            detail=detail,
        )

    async def _get(self, job_id: str, owner: str) -> Job:
        plausible = job_id.isalnum()  # PostgreSQL would refuse a NUL with an error.
        job = await run_in_threadpool(self._engine.store.get, job_id) if plausible else None
        if job is None or job.owner != owner:
            raise HTTPException(404, "there is no such job")
        return job
