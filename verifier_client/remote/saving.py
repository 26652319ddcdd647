"""Writing results without losing any."""

import os
from itertools import count
from pathlib import Path

from shared.errors import InputError


def writable(name: str | Path) -> Path:
    """Refuse a path that cannot be written, before the work that would fill it."""
    path = Path(name)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    return path


def save_reply(path: Path, reply: bytes) -> None:
    """Write paid shots through to the disk. Earlier ones at that path move to NAME.1.json, ..."""
    if path.is_file() and path.read_bytes() not in (b"", reply):
        backups = (path.with_suffix(f".{number}{path.suffix}") for number in count(1))
        path.rename(next(backup for backup in backups if not backup.exists()))
    with path.open("wb") as file:
        file.write(reply)
        file.flush()
        if path.is_file():
            os.fsync(file.fileno())
