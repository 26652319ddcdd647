"""A SQLite database's files: keeping disk space for them, and erasing deleted data from them."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shared.errors import QverifyError

# A deletion is first written to the write-ahead log, so even it fails on a full disk. A reserve
# file of this size is removed when the disk fills, which makes room for one.
_RESERVE_BYTES = 3 << 20
# New jobs need this much to spare, so that they cannot take the space freed from the reserve.
_MARGIN_BYTES = 4 << 20
_PAGES_PER_STEP = 256  # 1 MB, which the reserve can hold in the log.
# Emptying the log blocks writers while it waits for readers, so give up this soon and retry later.
_BUSY_SECONDS = 0.1
_INCREMENTAL = 2  # SQLite's code for auto_vacuum=INCREMENTAL.

# A commit survives a power cut. Each connection has its own cache, so that is kept small.
CONNECTION_OPTIONS = (
    "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA cache_size=-256; "
    "PRAGMA journal_size_limit=4000000"
)


class DiskFullError(QverifyError):
    """The job database has no room for a write."""


class SqliteFiles:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / "jobs.sqlite"
        self._reserve = folder / "reserve"

    def set_up(self) -> None:
        self.keep_reserve()
        self.path.touch(mode=0o600)
        with closing(sqlite3.connect(self.path)) as connection:
            if not _read(connection, "page_count"):
                connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
            connection.execute("PRAGMA journal_mode=WAL")
        self.empty_log()  # A write that filled the disk may have left it long.

    def require_room(self, num_bytes: int) -> None:
        """A write is held twice, in the log and in the database, until the log is emptied."""
        reused = 0
        with suppress(FileNotFoundError):
            reused = min(num_bytes, Path(f"{self.path}-wal").stat().st_size)
        if self._free_bytes() + reused < 2 * num_bytes + _MARGIN_BYTES:
            what = f": it has no room for a result of {num_bytes / 1e6:,.0f} MB"
            raise DiskFullError("the prover's disk is full" + (what if num_bytes >= 1e6 else ""))

    def keep_reserve(self) -> None:
        free = self._free_bytes()
        if free < _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)
        elif free > 2 * _RESERVE_BYTES + _MARGIN_BYTES and not self._reserve.exists():
            with suppress(OSError):  # Another limit than the disk's size may forbid it.
                self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def empty_log(self) -> None:
        """Truncate the write-ahead log, whose old pages still hold deleted data."""
        with self._connect() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink(self) -> bool:
        """Give some free pages back to the disk. Return whether there may be more."""
        with self._connect() as connection:
            free, pages = _read(connection, "freelist_count"), _read(connection, "page_count")
            if free < _PAGES_PER_STEP:
                return False
            if _read(connection, "auto_vacuum") == _INCREMENTAL:
                connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
                return _read(connection, "freelist_count") < free
            # A database of version 1 has no incremental vacuum. Switching it on rewrites the whole
            # file, so wait until half of the file is free.
            if 2 * free > pages:
                with suppress(DiskFullError):
                    self.require_room((pages - free) * _read(connection, "page_size"))
                    connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
        return False

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as connection:
            connection.executescript(CONNECTION_OPTIONS)
            yield connection

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free


def _read(connection: sqlite3.Connection, pragma: str) -> int:
    return int(connection.execute(f"PRAGMA {pragma}").fetchone()[0])
