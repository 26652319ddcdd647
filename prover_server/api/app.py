"""The FastAPI application: the API, its access checks, and the routes for operators."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from prover_server import metrics
from prover_server.api import problems, routes
from prover_server.api.answers import Answers
from prover_server.api.gate import Gatekeeper, RequestLogger
from prover_server.api.intake import Intake
from prover_server.jobs.database import DATABASE_ERRORS, describe_fault
from prover_server.jobs.engine import Engine
from prover_server.oracles import Offer
from shared.workers import Pool


def make_app(
    engine: Engine, answers: Answers, oracles: Mapping[str, Offer], readers: Pool
) -> FastAPI:
    app = FastAPI(
        title="qprover",
        version=version("qverify"),
        docs_url=None,  # These two pages would load their scripts from other hosts.
        redoc_url=None,
        redirect_slashes=False,
        responses=problems.documented(403, 422, 503),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.include_router(_probes(engine))
    for router in (
        routes.work_routes(Intake(engine, oracles, readers), answers, oracles),
        routes.job_routes(engine, answers),
        _monitoring(engine),
    ):
        # `Gatekeeper` checks the token. This only declares it in the OpenAPI document.
        bearer = Depends(HTTPBearer(auto_error=False))
        app.include_router(router, dependencies=[bearer], responses=problems.documented(401))
    problems.add_handlers(app)
    app.add_middleware(Gatekeeper, tokens=engine.settings.tokens)
    app.add_middleware(RequestLogger)
    return app


def _probes(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    def readiness() -> dict[str, str]:
        try:
            engine.require_ready()
        except DATABASE_ERRORS as error:
            raise HTTPException(503, describe_fault(error)) from None
        return {"status": "ready"}

    return router


def _monitoring(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", response_class=PlainTextResponse)
    def prometheus_metrics() -> Response:
        metrics.UNFINISHED_JOBS.set(len(engine.store.unfinished()))
        metrics.AWAITING_WORKER.set(engine.pool.turns.num_waiting)
        balance = engine.store.balance()
        metrics.PAID_SHOTS.set(balance.shots)
        metrics.PAID_SECONDS.set(balance.spent_seconds + balance.held_seconds)
        metrics.SECONDS_BUDGET.set(engine.settings.seconds_budget or 0)
        metrics.SHOT_BUDGET.set(engine.settings.shot_budget or 0)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
