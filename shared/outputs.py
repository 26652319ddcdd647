"""Writing output files, so that neither the new content nor the old is ever half lost."""

import errno
import filecmp
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from shared.errors import InputError, NoVerdictError

NO_ROOM = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "your disk quota is full",
    errno.EFBIG: "the file is full, at the largest size that this system allows",
}
# The first bytes of reports and charts. Those can be made again, so they get no backup.
_DRAWINGS = (b"<!doctype html", b"<?xml", b"\x89png", b"%pdf")


def writable(name: str | Path) -> Path:
    """Refuse a path that cannot be written, before the work that would fill it."""
    path = Path(name)
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not _is_stream(path) and not folder.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    needed = [path] if _is_stream(path) else [folder, path]
    if not all(os.access(each, os.W_OK) for each in needed if each.exists()):
        raise InputError(f"cannot write {path}: permission denied")
    return path


def write_output(name: str | Path, content: str | bytes, *, backup: bool = True) -> None:
    """Write bytes, or text as UTF-8, as `open_output` does."""
    with open_output(name, backup=backup) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def open_output(name: str | Path, *, backup: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the name only once it is whole and on the disk.

    What NAME.json held moves to NAME.1.json, NAME.2.json, …, unless it is empty, the same, or a
    page or picture. Turn `backup` off only for a file that the new one continues: a checkpoint.
    """
    path = writable(name)
    try:
        with path.open("wb") if _is_stream(path) else _draft(path, backup) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise NoVerdictError(f"cannot write {path}: {NO_ROOM[error.errno]}") from error
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _is_stream(path: Path) -> bool:
    """Such as a pipe or /dev/stdout, which must be written to and not replaced."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


@contextmanager
def _draft(path: Path, backup: bool) -> Iterator[BinaryIO]:
    path = path.resolve() if path.is_symlink() else path
    draft = path.with_name(f".qverify-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if backup and _would_be_lost(path, draft):
            print(f"The earlier {path} is now {_move_aside(path)}.", file=sys.stderr)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _would_be_lost(path: Path, draft: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        start = file.read(max(map(len, _DRAWINGS))).lower()
    return bool(start) and not (start.startswith(_DRAWINGS) or filecmp.cmp(path, draft, False))


def _move_aside(path: Path) -> Path:
    numbers = count(1)
    while True:
        backup = path.with_suffix(f".{next(numbers)}{path.suffix}")
        with suppress(FileExistsError):
            backup.touch(exist_ok=False)  # Reserves the name against another run.
            return path.replace(backup)
