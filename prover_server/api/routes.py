"""The routes under /v1."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from prover_server.api.answers import Answers
from prover_server.api.intake import Intake
from prover_server.api.problems import documented
from prover_server.api.reading import MODELS
from prover_server.jobs.engine import Engine
from prover_server.jobs.orders import Kind
from prover_server.oracles import Offer
from shared.wire.bodies import (
    WIDTH_HEADER,
    Estimate,
    JobList,
    JobStatus,
    Oracle,
    OracleList,
    SamplesReply,
)
from shared.wire.classification import ClassificationReply

_CANCEL_WAIT = 5  # Seconds to wait for a provider to confirm a cancellation.
_KINDS: dict[Kind, tuple[type[BaseModel], str, str]] = {
    "samples": (SamplesReply, "Run Fourier sampling", "/v1/estimate"),
    "classifications": (ClassificationReply, "Run a classifier", "/v1/estimate/classifications"),
}
_OUTCOMES = {202: {"model": JobStatus}, **documented(404, 409, 410, 424)}
_REFUSALS = documented(404, 408, 412, 413, 429, 507)

Prefer = Annotated[str | None, Header(description="wait=SECONDS, at most 60")]
Partial = Annotated[bool, Query(description="Also take the incomplete shots of a failed paid job")]


def work_routes(intake: Intake, answers: Answers, oracles: Mapping[str, Offer]) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/oracles")
    async def list_oracles() -> OracleList:
        return OracleList(oracles=[Oracle(name=name, n=each.n) for name, each in oracles.items()])

    def add_kind(kind: Kind, reply: type[BaseModel], summary: str, costs: str) -> None:
        @router.post(costs, responses=_REFUSALS | documented(424), openapi_extra=_body(kind))
        async def estimate(request: Request) -> Estimate:
            return await intake.estimate(kind, request)

        @router.post(
            f"/v1/{kind}",
            summary=summary,
            response_model=reply,
            responses=_OUTCOMES | _REFUSALS,
            openapi_extra=_body(kind),
        )
        async def submit(
            request: Request,
            prefer: Prefer = None,
            key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)] = None,
            width: Annotated[int | None, Header(alias=WIDTH_HEADER)] = None,
            if_match: Annotated[str | None, Header(description="* to resume, never start")] = None,
        ) -> Response:
            job = await intake.accept(
                kind, request, key=key, width=width, must_exist=bool(if_match)
            )
            return await answers.result(job.id, request.user, prefer)

    for kind, description in _KINDS.items():
        add_kind(kind, *description)
    return router


def job_routes(engine: Engine, answers: Answers) -> APIRouter:
    router = APIRouter(responses=documented(404))

    @router.get("/v1/jobs")
    def list_jobs(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> JobList:
        jobs = engine.store.newest(request.user, limit=limit, offset=offset)
        return JobList(jobs=[answers.status(job) for job in jobs])

    @router.get("/v1/jobs/{job_id}")
    async def inspect_job(request: Request, job_id: str) -> JobStatus:
        return answers.status(await answers.find(job_id, request.user))

    @router.get(
        "/v1/jobs/{job_id}/result",
        response_model=SamplesReply | ClassificationReply,
        responses=_OUTCOMES,
    )
    async def wait_for_result(
        request: Request, job_id: str, prefer: Prefer = None, partial: Partial = False
    ) -> Response:
        return await answers.result(job_id, request.user, prefer, partial=partial)

    @router.post("/v1/jobs/{job_id}/cancel")
    async def cancel_job(request: Request, job_id: str) -> JobStatus:
        job = await answers.find(job_id, request.user)
        await run_in_threadpool(engine.cancel, job.id)
        return answers.status(await answers.find(job.id, request.user, wait=_CANCEL_WAIT))

    return router


def _body(kind: Kind) -> dict[str, Any]:
    content = {"application/json": {"schema": MODELS[kind].model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}
