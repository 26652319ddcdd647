"""What a file of results holds: JSON, Python's own printing, an array, a table, or a zip of one."""

import ast
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any

from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES
from shared.targets.loading import unique_fields
from verifier_client.readers.cells import show
from verifier_client.readers.files import is_numpy_file, load_array
from verifier_client.readers.tables import open_table

_ZIP_START = b"PK\x03\x04"
_MAX_UNZIPPED_BYTES = 2 * MAX_REPLY_BYTES  # Room for the largest array, in base64.
# What print("Counts:", counts) puts before the dict.
_CAPTION = re.compile(r"\s*[A-Za-z][\w ]*[:=]\s*(?=(\w+\()?\{['\"(\dn])")
_DEFAULT_FACTORY = "<class 'int'>, "
_LITERAL_START = re.compile(rf"\s*(\w+\(({_DEFAULT_FACTORY})?)?[{{\[]")
_PRINTED_TYPES = re.compile(r"Counter|Counts|\w*[dD]ict|array|tensor|str_|u?int\d*|float\d*")


@dataclass(frozen=True)
class Histogram:
    """A JSON object of counts, kept as lists because a dict would lose a repeated key."""

    keys: list[Any]
    values: list[Any]


@contextmanager
def open_document(path: Path) -> Iterator[Any]:
    """Yield parsed JSON, an array, or a `Table` whose rows can be read until the block ends."""
    if is_numpy_file(path):
        yield load_array(path)
        return
    with path.open("rb") as file:
        name, stream = _unzip(file) if file.peek().startswith(_ZIP_START) else (path.name, file)
        start = stream.peek().decode("utf-8-sig", "ignore")
        caption = _CAPTION.match(start)
        is_json = bool(start) and name.lower().endswith(".json")
        with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
            if caption or is_json or _is_literal(start):
                yield _parse(text.read()[caption.end() if caption else 0 :])
            else:
                yield open_table(text)


def _is_literal(start: str) -> bool:
    """Whether this starts JSON or a Python value, and not a table with rows such as [1 0 0],5."""
    return bool(_LITERAL_START.match(start)) and not re.match(r"\[[01, ]+\][,;\t ]+\d", start)


def _unzip(file: io.BufferedReader) -> tuple[str, io.BufferedReader]:
    """IBM's platform puts JOB-result.json beside JOB-info.json."""
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if _is_visible_file(name)]
            if "[Content_Types].xml" in names or "mimetype" in names:
                raise InputError('it is a spreadsheet\'s own file: save it as "CSV UTF-8"')
            names = [name for name in names if name.endswith("result.json")] or names
            if len(names) != 1:
                raise InputError(f"it holds the files {show(names)}: unpack the one you want")
            with archive.open(names[0]) as member:
                if archive.getinfo(names[0]).file_size > _MAX_UNZIPPED_BYTES:
                    raise InputError(f"it unpacks to more than {_MAX_UNZIPPED_BYTES:,} bytes")
                content = member.read(_MAX_UNZIPPED_BYTES)
    except InputError:
        raise
    except Exception as error:  # A damaged archive fails in zipfile or in any of its codecs.
        raise InputError(f"it is not a zip file that can be read ({error})") from None
    return names[0], io.BufferedReader(io.BytesIO(content))


def _is_visible_file(name: str) -> bool:
    return not name.endswith("/") and not PurePosixPath(name).name.startswith(".")


def _parse(text: str) -> Any:
    is_printed = '"' not in text
    try:
        document = json.loads(
            text.replace("'", '"') if is_printed else text, object_pairs_hook=_object
        )
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if is_printed:
                return _literal(
                    ast.parse(text.replace(_DEFAULT_FACTORY, "").strip(), mode="eval").body
                )
        raise InputError(f"it is not valid JSON: {error}") from None
    # json.dump(result.json(), file) encodes twice.
    return _parse(document) if isinstance(document, str) else document


def _literal(node: ast.expr | None) -> Any:
    """Read, and never run, what Python prints: Counter({np.str_('01'): np.int64(5)})."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [inner]) if (
            _PRINTED_TYPES.fullmatch(name)
        ):
            return _literal(inner)
        case ast.Dict(keys, values):
            return _object(list(zip(map(_literal, keys), map(_literal, values), strict=True)))
        case ast.List(items):
            return list(map(_literal, items))
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Constant(value):
            return value
        case ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")


def _object(pairs: list[tuple[Any, Any]]) -> Any:
    key, value = pairs[0] if pairs else ("", None)
    is_outcome = not isinstance(key, str) or key[:1].isdigit()
    if is_outcome and not isinstance(value, dict | list | Histogram):
        return Histogram(list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs)))
    return unique_fields(pairs)
