"""Amazon Braket's task results, as the results.json of a task or as the SDK's object."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.bit_order import Q0_FIRST, rearrange
from verifier_client.readers.results import Result, from_keys, from_matrix
from verifier_client.readers.sdks import entries

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(\*/|\Z)", re.DOTALL)
_DECLARATION = re.compile(r"\b(qubit|bit)\s*(?:\[\s*(\d+)\s*\]\s*|\s)(\w+)\s*[;=]")
_OPERAND = r"(\$?\w+)\s*(?:\[\s*(\d+)\s*\])?"
_ASSIGNMENT = re.compile(rf"\b{_OPERAND}\s*=\s*measure\s+{_OPERAND}\s*;")
_ARROW = re.compile(rf"\bmeasure\s+({_OPERAND})\s*->\s*({_OPERAND})\s*;")
_ROUNDING = 0.05  # In shots. Providers print probabilities to about six digits.


def recognise(fields: Mapping[str, Any]) -> list[Result] | None:
    """Read a results.json, or the SDK's fields saved under their Python names; otherwise None."""
    if fields.keys().isdisjoint(("braketSchemaHeader", "measuredQubits", "measured_qubits")):
        return None
    histogram = fields.get("measurementCounts") or fields.get("measurement_counts")
    measurements = fields.get("measurements")
    if measurements is not None and len(measurements):
        counts = from_matrix(measurements).counts(Q0_FIRST)
    elif histogram:
        counts = from_keys(*entries(histogram), None).counts(Q0_FIRST)
    elif "braketSchemaHeader" in fields or "measuredQubits" in fields:
        shots = (fields.get("taskMetadata") or {}).get("shots")
        counts = _from_frequencies(fields.get("measurementProbabilities"), shots)
    else:
        return None
    action = (fields.get("additionalMetadata") or {}).get("action") or {}
    qubits = fields.get("measuredQubits", fields.get("measured_qubits"))
    return [_in_register_order(counts, qubits, action.get("source"))]


def from_object(result: Any) -> Result:
    # Where a device gave probabilities, the SDK makes up measurements to match them.
    if result.measurements_copied_from_device or result.measurement_counts_copied_from_device:
        counts = from_keys(*entries(result.measurement_counts), None).counts(Q0_FIRST)
    else:
        counts = _from_frequencies(result.measurement_probabilities, result.task_metadata.shots)
    source = getattr(result.additional_metadata.action, "source", None)
    return _in_register_order(counts, result.measured_qubits, source)


def _from_frequencies(probabilities: Any, shots: Any) -> Counts:
    """Some devices report each string's share of the shots, from which its count follows."""
    if not probabilities or type(shots) is not int or shots < 1:
        raise InputError(
            'this Braket result has no "measurements", nor probabilities with a number of shots'
        )
    keys, shares = entries(probabilities)
    expected = np.array(shares, float) * shots
    counts = np.round(expected)
    if counts.sum() != shots or not np.allclose(expected, counts, rtol=0, atol=_ROUNDING):
        raise InputError(
            f"its probabilities are not shares of its {shots:,} shots, so they were mitigated or "
            "computed, and cannot be used: give the raw counts"
        )
    return from_keys(keys, list(map(int, counts)), None).counts(Q0_FIRST)


def _in_register_order(counts: Counts, qubits: Any, source: str | None) -> Result:
    """Bit j of `counts` is `qubits[j]`. Without a program's register, the lowest qubit is bit 0."""
    if not isinstance(qubits, list) or set(map(type, qubits)) != {int}:
        raise InputError('this Braket result has no list of "measuredQubits"')
    columns = {qubit: at for at, qubit in enumerate(qubits)}
    if not len(qubits) == len(columns) == counts.num_bits:
        raise InputError(
            f"its shots have {counts.num_bits} bits, but it lists {len(columns)} measured qubits"
        )
    wanted = _register(source or "", len(qubits)) or sorted(qubits)
    if not set(wanted) <= columns.keys():
        raise InputError(
            "its program measures other qubits than its measuredQubits, so the order of its bits "
            "is unclear: save the measurements alone, with qubit 0 in the first column"
        )
    return Result(rearrange(counts, [columns[qubit] for qubit in wanted]), Q0_FIRST, True)


def _register(source: str, num_measured: int) -> list[int]:
    """Return the qubits that an OpenQASM program measures into its bits, in the bits' order."""
    source = _ARROW.sub(r"\4 = measure \1;", _COMMENT.sub("", source))
    declared: dict[str, range] = {}
    totals = {"qubit": 0, "bit": 0}
    for kind, size, name in _DECLARATION.findall(source):
        declared[name] = range(totals[kind], totals[kind] + int(size or 1))
        totals[kind] = declared[name].stop

    def places(name: str, index: str) -> range:
        if name.startswith("$"):
            return range(int(name[1:]), int(name[1:]) + 1)
        whole = declared.get(name, range(int(index or 0) + 1))
        return whole[int(index) : int(index) + 1] if index else whole[: num_measured + 1]

    assignments = _ASSIGNMENT.findall(source)
    if assignments and len(assignments) != len(re.findall(r"\bmeasure\s", source)):
        raise InputError("its program measures in a way that leaves the order of its bits unclear")
    measured: dict[int, int] = {}
    for bit_name, bit_index, qubit_name, qubit_index in assignments:
        measured |= zip(places(bit_name, bit_index), places(qubit_name, qubit_index), strict=True)
    return [measured[bit] for bit in sorted(measured)]
