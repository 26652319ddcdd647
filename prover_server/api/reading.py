"""Parses a request's body and checks its limits, in a thread or in a reader process."""

import re
import secrets
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from prover_server.backends.base import Backend
from prover_server.jobs import orders
from prover_server.jobs.orders import Admission, Kind, Order, digest
from prover_server.oracles import Offer, find_oracle
from shared.errors import InputError, QverifyError
from shared.wire.bodies import JobRequest, SamplesRequest
from shared.wire.classification import ClassificationRequest
from shared.wire.faults import describe_faults

MODELS: dict[Kind, type[JobRequest]] = {
    "samples": SamplesRequest,
    "classifications": ClassificationRequest,
}
_SMALL_BYTES = 32_000  # A table of this size is parsed in milliseconds.
_FEW_VARIABLES = 12  # An expression of this many variables has a small table.


class UnknownOracleError(QverifyError):
    """The request names an oracle that the operator does not offer."""


@dataclass(frozen=True)
class Body:
    """A request as it arrived, with the targets that it may name."""

    kind: Kind
    content: bytes
    oracles: Mapping[str, Offer]

    @property
    def is_quick_to_read(self) -> bool:
        """Whether a thread will do. A circuit or netlist can take seconds, and needs a process."""
        if self.kind != "samples" or len(self.content) > _SMALL_BYTES:
            return False
        try:
            request = self.parse()
        except InputError:
            return True
        if "target" in request:
            words = set(re.findall(r"\w+", str(request["target"].get("expression", ""))))
            return "table" in request["target"] or 0 < len(words) <= _FEW_VARIABLES
        oracle = find_oracle(self.oracles, request["oracle"])
        return oracle is None or oracle.is_small_table

    def parse(self) -> dict[str, Any]:
        try:  # Unlike `json`, this bounds the nesting.
            request = MODELS[self.kind].model_validate_json(self.content)
        except ValidationError as error:
            raise InputError(describe_faults(error)) from None
        return request.model_dump(mode="json", exclude_none=True)


def request_hash(_: Backend, body: Body) -> str:
    return digest(body.kind, body.parse())


def admit(backend: Backend, body: Body, *, to_run: bool = True) -> tuple[Admission, str]:
    """Return the admitted order, and the hash of its request."""
    given = body.parse()
    request: dict[str, Any] = {"seed": secrets.randbits(63)} | given
    if (name := request.pop("oracle", None)) is not None:
        if (oracle := find_oracle(body.oracles, name)) is None:
            raise UnknownOracleError(
                "there is no such oracle: GET /v1/oracles lists them, outputs as STEM#OUTPUT"
            )
        request["target"] = oracle.definition()
    admission = orders.admit(backend, Order(uuid.uuid4().hex, body.kind, request), to_run=to_run)
    return admission, digest(body.kind, given)
