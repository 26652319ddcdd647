"""The keys and the counts of a histogram, decoded in bulk."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from shared import bits
from shared.bits import Ints, Rows
from shared.errors import InputError
from shared.limits import MAX_WIDTH
from verifier_client.data import Counts
from verifier_client.readers.cells import GROUPED_DIGITS, bare, parse_number, show

MAX_BITS = MAX_WIDTH + 1
NOT_SHOTS = "probabilities and quasi-probabilities are not shots, so give the raw counts"
_MAX_TOTAL = 10**15  # Sums stay exact in a float.
_SPREADSHEET_DIGITS = 15  # Excel keeps this many digits of a number, and zeroes the rest.
_DECORATION = str.maketrans("", "", " \N{NO-BREAK SPACE}_|>⟩")
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?e\+\d+|\d[.,]\d+e\d+", re.IGNORECASE)
_BASES = {"0x": 16, "0b": 2}

Where = Callable[[int], str]  # Gives the start of a message about an entry, such as "line 7: ".


def tally(
    keys: Sequence[Any],
    values: Sequence[Any] | None,
    num_bits: int | None,
    where: Where = lambda _: "",
) -> Counts:
    """Count keys, each seen once unless `values` says how often. Repeated keys add up."""
    counts = _whole_counts(keys, values, where) if values else None
    return Counts.from_rows(*decode_keys(keys, num_bits, where), counts)


def decode_keys(keys: Sequence[Any], num_bits: int | None, where: Where) -> tuple[Rows, int]:
    """Return a row for each key, whose rightmost or lowest bit is bit 0, and their width."""
    if not len(keys):
        raise InputError("there are no shots")
    return _plain_binary(keys) or _other_keys(keys, num_bits, where)


def check_width(width: int) -> int:
    if isinstance(width, bool) or not isinstance(width, int | np.integer):
        raise InputError(f"a number of bits must be a whole number, not {show(width)}")
    if not 1 <= width <= MAX_BITS:
        raise InputError(f"a shot may have 1 to {MAX_BITS:,} bits, not {width:,}")
    return width


def _plain_binary(keys: Sequence[Any]) -> tuple[Rows, int] | None:
    """Decode keys that are all binary strings of one width, with or without spaces."""
    width = len(keys[0].replace(" ", "")) if isinstance(keys[0], str) else 0
    if not 1 <= width <= MAX_BITS:
        return None
    # Padding each key to whole bytes lets one flat packbits do the work.
    padding = "\0" + "0" * (-(width + 1) % 8)
    octets = np.empty((len(keys), (len(padding) + width) // 8), np.uint8)
    zeros = np.frombuffer((padding + "0" * width).encode(), np.uint8)
    for block in bits.blocks(len(keys), width):
        try:
            text = padding.join(["", *keys[block]]).replace(" ", "").encode("ascii")
            digits = np.frombuffer(text, np.uint8).reshape(len(octets[block]), len(zeros)) ^ zeros
        except (TypeError, ValueError):
            return None
        if digits.max() > 1 or digits[:, : len(padding)].any():
            return None
        octets[block] = np.packbits(digits).reshape(len(digits), -1)
    return bits.from_big_endian(octets[:, -bits.num_bytes(width) :]), width


def _other_keys(keys: Sequence[Any], num_bits: int | None, where: Where) -> tuple[Rows, int]:
    def refuse(at: int, why: str) -> NoReturn:
        raise InputError(f"{where(at)}{show(keys[at])} {why}")

    if all(isinstance(key, int | np.integer) for key in keys):
        return _from_integers(list(map(int, keys)), "is an integer", num_bits, refuse)
    texts = [bare(key).translate(_DECORATION) if isinstance(key, str) else "" for key in keys]
    if decoded := _plain_binary(texts):
        return decoded
    base = _BASES.get(texts[0][:2].lower(), 10)
    form = re.compile({16: "0x[0-9a-f]+", 2: "0b[01]+", 10: "[0-9]+"}[base], re.IGNORECASE)
    for at, text in enumerate(texts):
        if _SCIENTIFIC.fullmatch(text):
            refuse(at, "is a bitstring that a spreadsheet rounded: use the original file")
        if not form.fullmatch(text):
            refuse(at, "is not a bitstring" + " like those before it" * bool(at))
        if len(text) > MAX_BITS + 2:
            check_width(len(text))
    if base != 10:
        return _from_integers([int(t, base) for t in texts], "is a number", num_bits, refuse)
    return _from_digits(texts, num_bits, refuse)


def _from_digits(
    texts: list[str], num_bits: int | None, refuse: Callable[[int, str], NoReturn]
) -> tuple[Rows, int]:
    """Tell decimal integers from bitstrings that lost their leading zeros, or are damaged."""
    padded = next((text for text in texts if len(text) > 1 and text[0] == "0"), None)
    decimal = next((at for at, text in enumerate(texts) if text.strip("01")), None)
    lengths = list(map(len, texts))
    width = check_width(max(lengths))
    if decimal is not None:
        if padded:
            refuse(decimal, "is not a bitstring")
        if num_bits is None:
            refuse(
                decimal, "is not binary; if the keys are integers, give their width with `num_bits`"
            )
        return _from_integers(list(map(int, texts)), "is an integer", num_bits, refuse)
    if padded:
        usual = int(np.bincount(lengths).argmax())
        odd = next(at for at, length in enumerate(lengths) if length != usual)
        refuse(odd, f"has {lengths[odd]} bits, but other strings have {usual}")
    shortest, longest = lengths.index(min(lengths)), lengths.index(width)
    if width > _SPREADSHEET_DIGITS and not any("1" in t[_SPREADSHEET_DIGITS:] for t in texts):
        refuse(longest, "is a bitstring that a spreadsheet cut to 15 digits: use the original file")
    if num_bits is None:
        refuse(
            shortest,
            f"is shorter than other strings, which have up to {width} bits; if a spreadsheet "
            "dropped the leading zeros, give the true width with `num_bits`",
        )
    if max(map(int, texts)).bit_length() <= num_bits:
        refuse(longest, f"could be decimal or binary: write the keys with all {num_bits} bits")
    return _from_integers([int(text, 2) for text in texts], "is short", num_bits, refuse)


def _from_integers(
    numbers: list[int], kind: str, num_bits: int | None, refuse: Callable[[int, str], NoReturn]
) -> tuple[Rows, int]:
    if min(numbers) < 0:
        refuse(numbers.index(min(numbers)), "is not a bitstring")
    largest = numbers.index(max(numbers))
    needed = check_width(max(1, numbers[largest].bit_length()))
    if num_bits is None:
        refuse(largest, f"{kind}, which has no width: give it with `num_bits` (at least {needed})")
    if needed > num_bits:
        refuse(largest, f"needs {needed} bits, but `num_bits` is {num_bits}")
    return bits.from_ints(numbers, num_bits), num_bits


def _whole_counts(keys: Sequence[Any], values: Sequence[Any], where: Where) -> Ints:
    try:
        plain = set(map(type, values)) == {int} or "".join(values).isdecimal()
        counts = np.array(values, float) if plain else None
    except (TypeError, ValueError, OverflowError):
        counts = None
    if counts is None:
        # "1.024" means 1,024 only if some other count is written with no decimals.
        grouping = any(isinstance(value, str) and value.strip().isdecimal() for value in values)
        counts = np.array([_count(value, grouping) for value in values])
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        at = int(whole.argmin())
        problem = "is not a number of shots"
        if np.isfinite(counts[at]) and counts[at] % 1:
            problem += ": probabilities and quasi-probabilities cannot be used, so give raw counts"
        raise InputError(f"{where(at)}{show(values[at])}, given for {show(keys[at])}, {problem}")
    if not 0 < counts.clip(max=2 * _MAX_TOTAL).sum() <= _MAX_TOTAL:
        raise InputError(f"the counts must add up to between 1 and {_MAX_TOTAL:.0e} shots")
    if counts.sum() == 1 and not bare(str(values[int(counts.argmax())])).isdecimal():
        raise InputError(f"its values add up to 1.0: {NOT_SHOTS} (a single shot is written 1)")
    return counts.astype(np.int64)


def _count(value: Any, grouping: bool) -> float:
    """Return NaN for what is no number."""
    if isinstance(value, int) and not isinstance(value, bool):
        return max(-1, min(value, 2 * _MAX_TOTAL))
    is_scalar = isinstance(value, str | float) or getattr(value, "ndim", None) == 0
    text = bare(str(value)) if is_scalar else ""
    if isinstance(value, str) and GROUPED_DIGITS.fullmatch(text):
        if not grouping and re.fullmatch(r"\d+[,.]\d+", text):
            raise InputError(f"the count {show(value)} has two readings: write it in digits alone")
        return float(re.sub(r"\D", "", text))
    number = None if text.isalpha() else parse_number(text)
    return np.nan if number is None or number.imag else number.real
