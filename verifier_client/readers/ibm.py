"""The job results that IBM's platform stores, read without Qiskit and without pickle.

A result has one entry for each circuit (a "pub"), and in it one array for each classical register.
"""

import base64
import io
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Rows
from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES, MAX_SHOTS
from verifier_client.data import Counts
from verifier_client.readers.bitstrings import check_width
from verifier_client.readers.cells import show

_FLIPS = "measurement_flips."


class Register(NamedTuple):
    rows: Rows
    num_bits: int


def is_job_result(document: dict[str, Any]) -> bool:
    return "__type__" in document or {"schema_version", "data"} <= document.keys()


def job_counts(document: dict[str, Any], part: str) -> Counts:
    """Read a job result. `part` may choose a pub, a register or both: "1", "meas", "1.meas"."""
    try:
        if "__type__" in document:
            return _choose(_primitive_pubs(document), part, _primitive_register)
        pubs = [_executor_pub(item["results"]) for item in document["data"]]
        return _choose(pubs, part, lambda tensors: _executor_register(document, *tensors))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, zlib.error) as error:
        raise InputError(f"it is not the result of a Sampler job ({error!r:.100})") from None


def bit_array_register(array: NDArray[Any], num_bits: int) -> Register:
    """Read the two fields of a `BitArray`."""
    if array.dtype != np.uint8 or array.shape[-1:] != (bits.num_bytes(check_width(num_bits)),):
        raise InputError(f"an array of {array.dtype}, {array.shape}, is not {num_bits}-bit shots")
    _check_one_circuit(array.shape[:-2])
    rows = bits.from_big_endian(array.reshape(-1, array.shape[-1]))
    return Register(bits.resize(rows, num_bits), num_bits)


def join_registers(registers: Sequence[Register]) -> Counts:
    """Put the first register rightmost, as Qiskit's counts and `join_data` do."""
    if len({len(register.rows) for register in registers}) != 1 or not len(registers[0].rows):
        raise InputError("the result has no shots, or its registers differ in their shots")
    if len(registers) == 1:
        return Counts.from_rows(*registers[0])
    width = check_width(sum(register.num_bits for register in registers))
    rows = np.empty((len(registers[0].rows), bits.num_words(width)), np.uint64)
    for block in bits.blocks(len(rows), width):
        rows[block] = bits.pack(np.hstack([bits.unpack(r[block], size) for r, size in registers]))
    return Counts.from_rows(rows, width)


def _check_one_circuit(sweep: Sequence[int]) -> None:
    if math.prod(sweep) != 1:
        raise InputError(
            f"the result sweeps parameters (shape {tuple(sweep)}), so its shots come from "
            "different circuits: take one entry's get_counts()"
        )


def _choose(pubs: list[dict[str, Any]], part: str, decode: Callable[[Any], Register]) -> Counts:
    index, _, name = part.partition(".") if part[:1].isdigit() else ("", "", part)
    if (not index and len(pubs) != 1) or int(index or 0) >= len(pubs):
        raise InputError(
            f"it holds the results of {len(pubs)} circuits: "
            "choose one by adding #0, #1, … to the file's name"
        )
    pub = pubs[int(index or 0)]
    if name and name not in pub:
        raise InputError(f"it has no register {show(name)}, only {show(list(pub))}")
    registers, total = [], 0
    for encoded in [pub[name]] if name else pub.values():
        registers.append(decode(encoded))
        total += registers[-1].rows.nbytes
        if total > 2 * MAX_REPLY_BYTES:
            raise InputError("its registers are too large together: choose one by adding #NAME")
    return join_registers(registers)


def _inflate(text: str, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(text), limit + 1)
    if len(data) > limit:
        raise InputError(f"an array in it unpacks to more than {limit:,} bytes")
    if not inflater.eof:
        raise InputError("an array in it is cut short")
    return data


def _primitive_pubs(document: dict[str, Any]) -> list[dict[str, Any]]:
    value = document["__value__"]
    match document["__type__"]:
        case "PrimitiveResult":
            return [pub for entry in value["pub_results"] for pub in _primitive_pubs(entry)]
        case "SamplerPubResult" | "PubResult":
            return _primitive_pubs(value["data"])
        case "DataBin":
            return [{name: value["fields"][name] for name in value["field_names"]}]
    return [{"": document}]


def _primitive_register(encoded: Any) -> Register:
    if not isinstance(encoded, dict) or encoded.get("__type__") != "BitArray":
        raise InputError("it holds no measured bits: only a Sampler job's result has shots")
    value = encoded["__value__"]
    npy = io.BytesIO(_inflate(value["array"]["__value__"], MAX_REPLY_BYTES))
    # Reading the header apart keeps a false shape from reserving memory.
    np.lib.format.read_magic(npy)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(npy)
    array = np.frombuffer(npy.read(), dtype).reshape(shape, order="F" if fortran_order else "C")
    _check_shots(shape)
    return bit_array_register(array, value["num_bits"])


def _check_shots(shape: Sequence[int]) -> None:
    if math.prod(shape[:-1]) > MAX_SHOTS:
        raise InputError(f"it holds more than the limit of {MAX_SHOTS:,} shots")


def _executor_pub(results: dict[str, Any]) -> dict[str, Any]:
    """Pair each register with the flips that measurement twirling applied to it."""
    names = [name for name in results if not name.startswith(_FLIPS)]
    return {name: (results[name], results.get(_FLIPS + name)) for name in names}


def _executor_register(document: dict[str, Any], measured: Any, flips: Any) -> Register:
    compressed = not document["schema_version"].startswith(("v0.", "v1."))
    twirled = (document.get("passthrough_data") or {}).get("post_processor", {}).get("twirling")
    shots = _tensor(measured, compressed)
    if flips is not None:
        shots ^= _tensor(flips, compressed)
    _check_one_circuit(shots.shape[bool(twirled) : -2])  # Twirling adds a leading axis of repeats.
    return Register(bits.pack(shots.reshape(-1, shots.shape[-1])), check_width(shots.shape[-1]))


def _tensor(model: dict[str, Any], compressed: bool) -> Bits:
    """Read packed booleans."""
    shape = [int(length) for length in model["shape"]]
    size = math.prod(shape)
    if model["dtype"] != "bool":
        raise InputError("it holds no measured bits: only a Sampler job's result has shots")
    _check_shots(shape)
    if not 0 < size <= 8 * MAX_REPLY_BYTES:
        raise InputError(f"an array of the shape {show(shape)} is empty or too large")
    text = model["data"]
    data = _inflate(text, bits.num_bytes(size)) if compressed else base64.b64decode(text)
    if len(data) != bits.num_bytes(size):
        raise InputError(f"an array in it does not have its stated shape, {show(shape)}")
    return np.unpackbits(np.frombuffer(data, np.uint8), count=size, bitorder="little").reshape(
        shape
    )
