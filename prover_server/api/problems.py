"""Every error as `application/problem+json` (RFC 9457), with none of the request quoted."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from prover_server.api.reading import UnknownOracleError
from prover_server.backends.base import BackendError, BackendUnavailableError
from prover_server.jobs.database import DATABASE_ERRORS, describe_fault, is_disk_full
from prover_server.jobs.ledger import BudgetError, QuotaError
from prover_server.jobs.store import ExpiredError, QueueFullError
from prover_server.logs import log
from shared.errors import InputError
from shared.wire.bodies import Problem
from shared.wire.faults import describe_faults

MEDIA_TYPE = "application/problem+json"
_MAX_DETAIL = 1000  # Characters. A message may quote a name from the request, of any length.
_STATUSES: dict[type[Exception], int] = {
    InputError: 422,
    BudgetError: 403,
    QuotaError: 403,
    UnknownOracleError: 404,
    ExpiredError: 410,
    QueueFullError: 429,
    BackendError: 424,
    BackendUnavailableError: 503,
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail[:_MAX_DETAIL].encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(body.model_dump_json(), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {status: {"content": content} for status in statuses}


def add_handlers(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError, *DATABASE_ERRORS):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(Exception, _handle)


async def _handle(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, describe_faults(error))
        case _ if isinstance(error, DATABASE_ERRORS):
            log("database unavailable", logging.ERROR, detail=describe_fault(error))
            return problem(507 if is_disk_full(error) else 503, describe_fault(error))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    return problem(500, "internal error: see the prover's log")
