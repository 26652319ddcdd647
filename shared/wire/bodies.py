"""The bodies that cross the HTTP boundary. docs/http.md lists the routes."""

import base64
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from shared import bits
from shared.bits import Rows
from shared.display import Record
from shared.errors import MalformedReplyError
from shared.limits import MAX_SHOTS, MAX_WIDTH

# Carries the n of the verifier's examples, so that a mismatch is refused before it is paid for.
WIDTH_HEADER = "Expected-Width"

JobState = Literal["queued", "running", "done", "failed", "cancelled", "expired"]


# A prover's description of itself never affects a verdict, so any JSON value is taken as text.
_FreeText = Annotated[
    str | None, BeforeValidator(lambda value: None if value is None else str(value))
]


class JobRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    shots: int = Field(ge=1, le=MAX_SHOTS, description="For a classifier, on each input")
    seed: int | None = Field(
        default=None, ge=0, lt=1 << 64, description="Fixes a simulator's shots; by default, random"
    )


class SamplesRequest(JobRequest):
    oracle: str | None = Field(
        default=None, max_length=255, description="A name from GET /v1/oracles"
    )
    target: dict[str, Any] | None = Field(
        default=None, description="In place of an oracle, the content of a target's JSON file"
    )
    phase_oracle: bool | None = Field(default=None, description="Make every shot a sample")

    @model_validator(mode="after")
    def _names_one_function(self) -> Self:
        if (self.oracle is None) == (self.target is None):
            raise ValueError('give exactly one of "oracle" and "target"')
        return self


class Reply(Record, BaseModel):
    """Anything that a prover says. The verifier trusts none of it."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    def __str__(self) -> str:
        return repr(self)


class Provenance(Reply):
    """Where a result came from, by the prover's own account."""

    job_id: _FreeText = None
    backend: _FreeText = None
    noise: _FreeText = None
    simulated: bool | None = None
    remote_job_id: _FreeText = None
    usage_seconds: float | None = None
    note: _FreeText = None

    @property
    def provenance(self) -> dict[str, Any]:
        return self.model_dump(include=set(Provenance.model_fields), exclude_none=True)


class SamplesReply(Provenance):
    """Raw shots; `data` is base64 of `BitArray`'s layout.

    A phase oracle's reply has version 2, so that an older reader cannot take its last bit for y.
    """

    format_version: Literal[1, 2] = 1
    phase_oracle: bool = False
    num_bits: int = Field(ge=1, le=MAX_WIDTH + 1)
    shots: int = Field(ge=1, le=MAX_SHOTS)
    data: str = Field(
        description="Base64 of ⌈num_bits/8⌉ big-endian bytes a shot. Bit i is x_i, and bit n is y"
    )

    @model_validator(mode="after")
    def _has_variables(self) -> Self:
        if self.phase_oracle != (self.format_version == 2):
            raise ValueError("format_version must be 2 for a phase oracle, and otherwise 1")
        if not 1 <= self.n <= MAX_WIDTH:
            raise ValueError(f"num_bits must leave from 1 to {MAX_WIDTH} variables")
        return self

    @property
    def n(self) -> int:
        return self.num_bits - (not self.phase_oracle)

    @property
    def provenance(self) -> dict[str, Any]:
        return super().provenance | ({"phase_oracle": True} if self.phase_oracle else {})

    def _row(self) -> dict[str, Any]:
        return {"n": self.n, "shots": self.shots, **self.provenance}

    def rows(self) -> Rows:
        try:
            octets = np.frombuffer(base64.b64decode(self.data, validate=True), np.uint8)
        except ValueError:
            raise MalformedReplyError("its data is not valid base64") from None
        if len(octets) != self.shots * bits.num_bytes(self.num_bits):
            raise MalformedReplyError(
                f"its {len(octets):,} bytes of data are not "
                f"{self.shots:,} shots of {self.num_bits} bits"
            )
        octets = octets.reshape(self.shots, -1)
        if int(octets[:, 0].max()).bit_length() > (self.num_bits - 1) % 8 + 1:
            raise MalformedReplyError(f"its shots have ones beyond their {self.num_bits} bits")
        return bits.from_big_endian(octets)


def encode_shots(rows: Rows, num_bits: int, *, phase_oracle: bool = False) -> dict[str, Any]:
    """Return the fields of a `SamplesReply` that hold the shots."""
    data = base64.b64encode(bits.to_big_endian(rows, num_bits).tobytes()).decode()
    kind = {"format_version": 2, "phase_oracle": True} if phase_oracle else {}
    return kind | {"num_bits": num_bits, "shots": len(rows), "data": data}


class Estimate(Reply):
    """What a request would cost. With several circuits, the size is that of the largest."""

    backend: str
    qubits: int
    two_qubit_gates: int
    depth: int
    shots: int
    seconds: float | None = Field(default=None, description="Device time, where it is known")
    clean_share: float | None = Field(
        default=None, ge=0, le=1, description="The chance of a shot with no error, by calibration"
    )


class JobStatus(Reply):
    job_id: str
    kind: str
    state: JobState
    backend: str
    shots: int
    created_at: str = Field(description="ISO 8601, in UTC")
    detail: str | None = Field(default=None, description="Why it failed, or what it waits for")


class JobList(Reply):
    jobs: list[JobStatus]


class Oracle(Reply):
    name: str
    n: int


class OracleList(Reply):
    oracles: list[Oracle]


class Problem(Reply):
    """An error, as `application/problem+json`."""

    title: str = ""
    status: int = 0
    detail: str = ""
