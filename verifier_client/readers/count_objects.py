"""Finding the results in parsed JSON or in an SDK's objects, recognised by their attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from shared.errors import InputError, MalformedReplyError
from verifier_client.data import Counts
from verifier_client.readers import braket, frames, ibm, sdks
from verifier_client.readers.bit_order import BIT_ORDERS, Q0_FIRST, QISKIT
from verifier_client.readers.bitstrings import NOT_SHOTS, check_width
from verifier_client.readers.cells import show
from verifier_client.readers.count_tables import table_result
from verifier_client.readers.documents import Histogram
from verifier_client.readers.results import Result, from_keys, from_matrix, refusing_damage
from verifier_client.readers.tables import Table

# Where people and SDKs put the shots, beside other facts about a run.
_WRAPPERS = ("counts", "memory", "samples", "measurements", "results", "result", "data")
_MAX_DEPTH = 8  # The deepest real format, a list of REST results, has half as many levels.


@dataclass(frozen=True, eq=False, repr=False)
class ReplyCounts(Counts):
    """A prover's shots, with its own account of the job."""

    provenance: dict[str, Any] = field(default_factory=dict)

    def to_samples(self, n: int) -> Self:
        if self.provenance.get("phase_oracle") and self.num_bits != n:
            raise InputError(
                f"the phase oracle had {self.num_bits} variables, but the examples have {n}"
            )
        return super().to_samples(n)


def find_results(value: Any, num_bits: int | None, bit_order: str | None) -> list[Result]:
    """Return one result or more. `bit_order` only settles whether the caller named an order."""
    with refusing_damage():
        results = _Finder(num_bits, bit_order is not None).find(value)
    if not results:
        raise InputError("there are no shots")
    return results


@dataclass(frozen=True)
class _Finder:
    num_bits: int | None
    is_order_given: bool
    depth: int = 0

    def find(self, value: Any) -> list[Result]:
        if self.depth > _MAX_DEPTH:
            raise InputError("the counts are nested too deeply")
        inner = replace(self, depth=self.depth + 1)
        if isinstance(value, Counts):
            return [Result(value, is_stated=isinstance(value, ReplyCounts))]
        if histograms := frames.as_histograms(value):
            return inner.find(histograms)
        if table := value if isinstance(value, Table) else frames.as_table(value):
            return [table_result(table, self.num_bits)]
        if isinstance(value, Histogram):
            return [from_keys(value.keys, value.values, self.num_bits)]
        if isinstance(value, Mapping):
            return inner._in_mapping(value)
        if isinstance(value, np.ndarray) and value.ndim != 1:
            return [from_matrix(value)]
        if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes):
            return inner._in_list(value)
        return inner._in_object(value)

    def _in_object(self, value: Any) -> list[Result]:
        def has(*names: str) -> bool:
            return all(hasattr(value, name) for name in names)

        if has("num_bits", "rows"):
            return [_from_reply(value)]
        if ibm.is_bit_array(value):
            return self.find({"": value})
        if has("quasi_dists"):
            raise InputError(NOT_SHOTS)
        if has("join_data"):  # One circuit's result from Qiskit's sampler.
            return self.find(dict(value.data.items()))
        if has("measured_qubits", "measurement_counts"):
            return [braket.from_object(value)]
        if has("records", "repetitions"):
            return [sdks.cirq_result(value.records)]
        if has("measurement_keys", "counts"):
            return [sdks.iqm_counts(value.measurement_keys, value.counts)]
        if has("get_counts", "results"):  # From Qiskit's backend.run.
            return [replace(each, is_stated=True) for each in self.find(value.get_counts())]
        if has("get_counts"):  # pytket's BackendResult.
            return self.find(value.get_counts())
        if has("get_marginal_counts", "most_probable"):  # CUDA-Q's SampleResult.
            return [Result(from_keys(*sdks.entries(value), None).counts(Q0_FIRST), Q0_FIRST, True)]
        if has("items"):  # A DataBin.
            return self.find(dict(value.items()))
        if has("metadata", "__iter__"):  # A PrimitiveResult.
            return self.find(list(value))
        if has("__array__"):  # A tensor.
            return self.find(np.asarray(value))
        advice = ": pass its result()" * has("result")
        raise InputError(f"expected counts or shots, but found {show(value)}{advice}")

    def _in_list(self, items: Any) -> list[Result]:
        if not len(items) or isinstance(items[0], str | int | float | np.number):
            keys = items.tolist() if isinstance(items, np.ndarray) else items
            return [from_keys(keys, None, self.num_bits, lambda at: f"at index {at}, ")]
        is_row = isinstance(items[0], list | tuple | np.ndarray)
        if is_row and not (len(items[0]) and isinstance(items[0][0], list | tuple | np.ndarray)):
            return [from_matrix(items)]
        return [result for item in items for result in self.find(item)]

    def _in_mapping(self, fields: Mapping[Any, Any]) -> list[Result]:
        for recognise in (ibm.recognise, braket.recognise, sdks.recognise):
            if (results := recognise(fields)) is not None:
                return results
        wrapper = next((name for name in _WRAPPERS if fields.get(name) is not None), None)
        if not wrapper and not fields.keys().isdisjoint(("quasi_dists", "probabilities")):
            raise InputError(NOT_SHOTS)
        if "num_bits" in fields and (wrapper is None or isinstance(fields[wrapper], str)):
            return [_from_saved_reply(fields)]
        if wrapper:
            return self._in_wrapper(fields, wrapper)
        keys, values = list(fields), list(fields.values())
        if len(values) == 1 and isinstance(values[0], Mapping | Histogram | list):
            return self.find(values[0])
        if values and (isinstance(values[0], Mapping | Histogram | list) or _is_word(keys[0])):
            raise InputError(f'found no key "counts" among {show(keys)}')
        return [from_keys(keys, values, self.num_bits)]

    def _in_wrapper(self, fields: Mapping[Any, Any], wrapper: str) -> list[Result]:
        """Read the shots under one key, taking their width and bit order from the other keys."""
        shots = fields[wrapper]
        alike = [name for name, other in fields.items() if _are_alike(shots, other)]
        if wrapper != "counts" and len(alike) > 1:
            raise InputError(f"each of {show(alike)} could hold the shots, or a part of them")
        header = fields.get("header")  # In the result of Qiskit's backend.run.
        slots = header.get("memory_slots") if isinstance(header, Mapping) else None
        width = fields.get("num_bits", slots)
        finder = replace(self, num_bits=check_width(width)) if type(width) is int else self
        results = finder.find(shots)
        order = fields.get("bit_order", QISKIT if slots else None)
        if order in BIT_ORDERS:
            return [Result(result.counts(order), order, is_stated=True) for result in results]
        if order is not None and not self.is_order_given:
            raise InputError(
                f"its bit_order is {show(order)}: say whether that means qubit 0 last or first, "
                f"with `bit_order` {QISKIT} or {Q0_FIRST}"
            )
        return results


def _is_word(key: Any) -> bool:
    return isinstance(key, str) and key.replace("_", "").isalpha()


def _are_alike(shots: Any, other: Any) -> bool:
    """Whether both could be the shots of one run, or both be histograms."""
    if isinstance(shots, list) and isinstance(other, list):
        same_kind = len(shots) == len(other) > 0 and type(shots[0]) is type(other[0])
        return same_kind and not isinstance(shots[0], Mapping | Histogram)
    return _is_histogram(shots) and _is_histogram(other)


def _is_histogram(value: Any) -> bool:
    is_mapping = isinstance(value, Mapping)
    return isinstance(value, Histogram) or (is_mapping and str(next(iter(value), ""))[:1].isdigit())


def _from_reply(reply: Any) -> Result:
    counts = ReplyCounts.from_rows(reply.rows(), reply.num_bits)
    return Result(replace(counts, provenance=reply.provenance), is_stated=True)


def _from_saved_reply(fields: Mapping[str, Any]) -> Result:
    from pydantic import ValidationError

    from shared.wire.bodies import SamplesReply
    from shared.wire.faults import describe_faults

    try:
        return _from_reply(SamplesReply.model_validate(fields))
    except ValidationError as error:
        raise InputError(f"the saved reply cannot be read: {describe_faults(error)}") from None
    except MalformedReplyError as error:
        raise InputError(str(error)) from None
