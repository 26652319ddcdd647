"""The keys of unfinished jobs, kept on disk so that a repeated request collects its job.

An entry is an empty file named `v1.REQUEST.KEY`. Whoever waits for its job holds its lock, so two
equal requests that run at once get two jobs.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

REPEAT_HINT = "Repeating the request does not pay again for the jobs that succeeded"


@dataclass(frozen=True)
class Entry:
    key: str
    _path: Path
    _lock: FileLock

    def leave(self) -> None:
        """Keep the entry, for a later request to take."""
        self._lock.release()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)


def record(folder: Path, request: str, key: str) -> Entry | None:
    """Write an entry through to the disk, or return None if someone else holds it."""
    path = folder / f"v1.{request}.{key}"
    if entry := _hold(path):
        with path.open("wb") as file:
            os.fsync(file.fileno())
    return entry


def inherit(folder: Path, request: str, key: str = "*") -> Entry | None:
    """Take the first entry for this request that nobody holds, or only the one with this key."""
    for path in sorted(folder.glob(f"v1.{request}.{key}")):
        if entry := _hold(path):
            if path.exists():
                return entry
            entry.remove()  # Its holder finished after the folder was listed.
    return None


def add_hint(error: BaseException, hint: str) -> None:
    """Say how to collect the jobs that an error left: once, though several blocks may see it."""
    if hint not in getattr(error, "__notes__", []):
        error.add_note(hint)


def _hold(path: Path) -> Entry | None:
    lock = FileLock(path.with_name(f"lock.{path.name}"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return Entry(path.suffix[1:], path, lock)
