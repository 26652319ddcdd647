"""The job results that IBM's platform stores, read without Qiskit and without pickle.

A result has one entry for each circuit (a "pub"), and in it one array for each classical register.
"""

import base64
import io
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits
from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES, MAX_SHOTS
from verifier_client.readers.bitstrings import check_width, decode_keys
from verifier_client.readers.cells import show
from verifier_client.readers.files import as_array
from verifier_client.readers.results import Register, Registers, Result

_FLIPS = "measurement_flips."


def recognise(fields: Mapping[str, Any]) -> list[Result] | None:
    """Return a result for each circuit, or None if these fields are in no form of IBM's."""
    values = fields.values()
    pubs: Sequence[Mapping[str, Any]]
    decode: Callable[[Any], Register]
    if values and all(map(is_bit_array, values)):
        pubs, decode = [fields], lambda each: _bit_array_register(each.array, each.num_bits)
    elif values and all(map(_is_rest_register, values)):
        pubs, decode = [fields], _rest_register
    elif "__type__" in fields:
        pubs, decode = _primitive_pubs(fields), _primitive_register
    elif {"schema_version", "data"} <= fields.keys():
        pubs = [_executor_pub(item["results"]) for item in fields["data"]]
        decode = partial(_executor_register, fields)
    else:
        return None
    return [Result(Registers(pub, decode), is_stated=True) for pub in pubs]


def is_bit_array(value: Any) -> bool:
    return hasattr(value, "num_bits") and hasattr(value, "array")


def _is_rest_register(value: Any) -> bool:
    return isinstance(value, Mapping) and {"samples", "num_bits"} <= value.keys()


def _rest_register(register: Mapping[str, Any]) -> Register:
    """The REST API writes each shot in hex."""
    samples, width = register["samples"], check_width(register["num_bits"])
    sweep = as_array(samples).shape[:-1] if samples and isinstance(samples[0], list) else ()
    _check_one_circuit(sweep)
    for _ in sweep:
        (samples,) = samples
    rows, found = decode_keys(samples, width, lambda at: f"at index {at}, ")
    if found != width:
        raise InputError(f"a register of {width} bits holds strings of {found}")
    return Register(rows, width)


def _bit_array_register(array: NDArray[Any], num_bits: int) -> Register:
    """Read the two fields of a `BitArray`."""
    if array.dtype != np.uint8 or array.shape[-1:] != (bits.num_bytes(check_width(num_bits)),):
        raise InputError(f"an array of {array.dtype}, {array.shape}, is not {num_bits}-bit shots")
    _check_one_circuit(array.shape[:-2])
    rows = bits.from_big_endian(array.reshape(-1, array.shape[-1]))
    return Register(bits.resize(rows, num_bits), num_bits)


def _check_one_circuit(sweep: Sequence[int]) -> None:
    if math.prod(sweep) != 1:
        raise InputError(
            f"the result sweeps parameters (shape {tuple(sweep)}), so its shots come from "
            "different circuits: take one entry's get_counts()"
        )


def _inflate(text: str, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(text), limit + 1)
    if len(data) > limit:
        raise InputError(f"an array in it unpacks to more than {limit:,} bytes")
    if not inflater.eof:
        raise InputError("an array in it is cut short")
    return data


def _primitive_pubs(document: Mapping[str, Any]) -> list[Mapping[str, Any]]:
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
    # np.load would reserve memory for whatever shape a damaged header claims.
    np.lib.format.read_magic(npy)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(npy)
    array = np.frombuffer(npy.read(), dtype).reshape(shape, order="F" if fortran_order else "C")
    _check_shots(shape)
    return _bit_array_register(array, value["num_bits"])


def _check_shots(shape: Sequence[int]) -> None:
    if math.prod(shape[:-1]) > MAX_SHOTS:
        raise InputError(f"it holds more than the limit of {MAX_SHOTS:,} shots")


def _executor_pub(results: dict[str, Any]) -> dict[str, Any]:
    """Pair each register with the flips that measurement twirling applied to it."""
    names = [name for name in results if not name.startswith(_FLIPS)]
    return {name: (results[name], results.get(_FLIPS + name)) for name in names}


def _executor_register(document: Mapping[str, Any], tensors: tuple[Any, Any]) -> Register:
    measured, flips = tensors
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
