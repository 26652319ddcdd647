"""The bodies of POST /v1/classifications."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat, model_validator

from shared.classifiers.amplitudes import MAX_INPUT_QUBITS, States
from shared.classifiers.classes import MAX_MEASURED_BITS, MAX_TABLE_BITS
from shared.classifiers.costs import MAX_CIRCUITS
from shared.classifiers.model import Classifier
from shared.classifiers.rotation import DEFAULT_ROTATION
from shared.errors import InputError
from shared.limits import MAX_SHOTS
from shared.wire.bodies import JobRequest, Provenance

_Row = Annotated[list[FiniteFloat], Field(min_length=1, max_length=1 << MAX_INPUT_QUBITS)]
_Table = Annotated[list[_Row], Field(min_length=1, max_length=MAX_CIRCUITS)]
_Counts = Annotated[list[Annotated[int, Field(ge=0, le=MAX_SHOTS)]], Field(min_length=2)]
_AngleRange = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)]
_ClassTable = Annotated[list[int], Field(min_length=2, max_length=1 << MAX_TABLE_BITS)]
_ClassBits = Annotated[list[int], Field(min_length=1, max_length=MAX_MEASURED_BITS)]
_Sigma = Annotated[FiniteFloat, Field(ge=0)]


class ClassificationRequest(JobRequest):
    """Run a classifier on amplitudes or on features, for `shots` shots on each input."""

    model: str = Field(description="OpenQASM 2 or 3; its `input`s are its features")
    inputs: _Table | None = Field(
        default=None, description="Rows of amplitudes; qubit 0 is the lowest index bit"
    )
    imaginary: _Table | None = Field(default=None, description="The inputs' imaginary parts")
    angle_range: _AngleRange = Field(
        default=[DEFAULT_ROTATION.low, DEFAULT_ROTATION.high],
        description="Each RX angle is uniform between these, in radians; [0, 0] is no noise",
    )
    features: _Table | None = Field(default=None, description="Rows of features, not amplitudes")
    sigma: _Sigma | None = Field(
        default=None, description="Each shot adds N(0, sigma²) to each feature"
    )
    class_bits: _ClassBits | None = Field(
        default=None, description="The classical bits of the outcome; by default, those measured"
    )
    classes: Literal["parity"] | int | _ClassTable | None = Field(
        default=None, description="Parity, a modulus or a table; by default, the outcome itself"
    )

    @model_validator(mode="after")
    def _has_one_kind_of_input(self) -> Self:
        if (self.inputs is None) == (self.features is None):
            raise ValueError('give exactly one of "inputs" and "features"')
        if self.features is None:
            if self.sigma is not None:
                raise ValueError('"sigma" goes with "features"')
        elif self.imaginary or ("angle_range" in self.model_fields_set and any(self.angle_range)):
            raise ValueError('"imaginary" and "angle_range" go with "inputs"')
        else:
            self.angle_range = [0.0, 0.0]
        return self

    def classifier(self) -> Classifier:
        rule = "value" if self.classes is None else self.classes
        classifier = Classifier.parse(self.model, rule, self.class_bits)
        given = len(self.features[0]) if self.features else 0
        if given != len(classifier.features):
            raise InputError(
                f"the model declares {len(classifier.features)} inputs, "
                f"but the request has {given} features in a row"
            )
        return classifier

    def amplitudes(self) -> States:
        amplitudes = _rectangular(self.inputs or [], "amplitudes").astype(np.complex128)
        if self.imaginary is not None:
            if list(map(len, self.imaginary)) != [amplitudes.shape[1]] * len(amplitudes):
                raise InputError('"imaginary" must have the shape of "inputs"')
            amplitudes.imag = np.array(self.imaginary)
        return amplitudes

    def points(self) -> NDArray[Any]:
        return _rectangular(self.features or [], "features")


def _rectangular(rows: list[list[float]], noun: str) -> NDArray[Any]:
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"wrong dimension: row {index + 1} of the inputs has {len(row)} {noun}, "
                f"but row 1 has {len(rows[0])}"
            )
    return np.array(rows, float)


class ClassificationReply(Provenance):
    """`counts[i][k]` of input i's `shots` shots gave class k.

    A reply about features has `sigma` and version 2, so that an older reader refuses it.
    """

    format_version: Literal[1, 2] = 1
    shots: int = Field(ge=1, le=MAX_SHOTS)
    angle_range: _AngleRange
    sigma: _Sigma | None = None
    counts: list[_Counts] = Field(min_length=1)

    @model_validator(mode="after")
    def _counts_add_up(self) -> Self:
        if (self.format_version == 2) != (self.sigma is not None):
            raise ValueError('format version 2 has "sigma", and version 1 does not')
        for index, row in enumerate(self.counts):
            if len(row) != len(self.counts[0]) or sum(row) != self.shots:
                raise ValueError(
                    f"input {index} has {sum(row):,} shots in {len(row):,} classes, "
                    f"not {self.shots:,} in {len(self.counts[0]):,}"
                )
        return self
