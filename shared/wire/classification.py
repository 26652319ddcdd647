"""The bodies of POST /v1/classifications."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from shared.classifiers.model import MAX_CIRCUITS, MAX_QUBITS, States
from shared.classifiers.rotation import DEFAULT_ROTATION
from shared.errors import InputError
from shared.limits import MAX_SHOTS
from shared.wire.bodies import JobRequest, Provenance

_Row = Annotated[list[FiniteFloat], Field(min_length=2, max_length=1 << MAX_QUBITS)]
_Table = Annotated[list[_Row], Field(min_length=1, max_length=MAX_CIRCUITS)]
_Counts = Annotated[list[Annotated[int, Field(ge=0, le=MAX_SHOTS)]], Field(min_length=2)]
_AngleRange = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)]


class ClassificationRequest(JobRequest):
    """Run a classifier under rotation noise, for `shots` shots on each input."""

    model: str = Field(description="OpenQASM 2 or 3; the measured register's value is the class")
    inputs: _Table = Field(description="Rows of amplitudes; qubit 0 is the lowest index bit")
    imaginary: _Table | None = Field(default=None, description="The inputs' imaginary parts")
    angle_range: _AngleRange = Field(
        default=[DEFAULT_ROTATION.low, DEFAULT_ROTATION.high],
        description="Each RX angle is uniform between these, in radians; [0, 0] is no noise",
    )

    def amplitudes(self) -> States:
        widths = [len(row) for row in self.inputs]
        for index, width in enumerate(widths):
            if width != widths[0]:
                raise InputError(
                    f"wrong dimension: row {index + 1} of the inputs has {width} amplitudes, "
                    f"but row 1 has {widths[0]}"
                )
        amplitudes = np.array(self.inputs, np.complex128)
        if self.imaginary is not None:
            if [len(row) for row in self.imaginary] != widths:
                raise InputError('"imaginary" must have the shape of "inputs"')
            amplitudes.imag = np.array(self.imaginary)
        return amplitudes


class ClassificationReply(Provenance):
    """`counts[i][k]` of input i's `shots` shots gave class k."""

    format_version: Literal[1] = 1
    shots: int = Field(ge=1, le=MAX_SHOTS)
    angle_range: _AngleRange
    counts: list[_Counts] = Field(min_length=1)

    @model_validator(mode="after")
    def _counts_add_up(self) -> Self:
        for index, row in enumerate(self.counts):
            if len(row) != len(self.counts[0]) or sum(row) != self.shots:
                raise ValueError(
                    f"input {index} has {sum(row):,} shots in {len(row):,} classes, "
                    f"not {self.shots:,} in {len(self.counts[0]):,}"
                )
        return self
