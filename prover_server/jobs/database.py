"""SQLite for one host, or PostgreSQL for several. Both give locks that a crash releases."""

import hashlib
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from prover_server.jobs import schema
from prover_server.jobs.disk import CONNECTION_OPTIONS, DiskFullError, SqliteFiles
from prover_server.settings import StateSettings
from shared.errors import InputError

# A server that has vanished gives up its locks within about a minute.
_POSTGRES_OPTIONS = (
    "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3 "
    "-c idle_in_transaction_session_timeout=60s"
)
_POSTGRES_DISK_FULL = "53100"
# A quota or a limit on file size shows as a failure to write.
_SQLITE_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")

DATABASE_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, DiskFullError)


def is_disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        isinstance(error, DiskFullError)
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        or getattr(cause, "sqlite_errorname", None) in _SQLITE_DISK_FULL
    )


def describe_fault(error: BaseException) -> str:
    """Describe one of `DATABASE_ERRORS` without the driver's text, which may name a host."""
    if isinstance(error, DiskFullError):
        return str(error)
    if is_disk_full(error):
        return "the prover's disk is full, or refuses to be written to"
    return "the prover cannot reach its job database"


class Database(ABC):
    """`refused_write` is set when a write finds the disk full, and cleared by `Retention.probe`."""

    engine: sa.Engine
    refused_write = False

    @property
    def url(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def read(self, query: sa.Executable, **parameters: str) -> list[Any]:
        with self.engine.connect() as connection:
            return list(connection.execute(query, parameters))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Open a transaction that will write."""
        try:
            with self._begin() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            if not is_disk_full(error):
                raise
            self.refused_write = True
            raise DiskFullError(describe_fault(error)) from None

    def require_room(self, num_bytes: int) -> None:  # noqa: B027
        """Raise `DiskFullError` if it is known that this much more cannot be stored."""

    def tidy(self) -> bool:
        """Free a little of the space of deleted rows. Return whether there is more to free."""
        return False

    @abstractmethod
    def _begin(self) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def migrate(self) -> None: ...

    @abstractmethod
    def try_lock(self, name: str) -> bool:
        """Take or keep a lock, until `unlock` or the end of this process."""

    @abstractmethod
    def unlock(self, name: str) -> None: ...


def open_database(settings: StateSettings) -> Database:
    database = _Postgres(settings.database) if settings.database else _Sqlite(settings.state)
    try:
        with opening():
            database.migrate()
    finally:
        database.engine.dispose()  # It connects again on demand, and a failure leaves nothing open.
    return database


@contextmanager
def opening() -> Iterator[None]:
    """Tell the operator in a line why the database cannot be used."""
    try:
        yield
    except DATABASE_ERRORS as error:
        cause = describe_fault(error) if is_disk_full(error) else str(getattr(error, "orig", error))
        raise InputError(f"cannot open the job database: {' '.join(cause.split())}") from None


class _Sqlite(Database):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._locks: dict[str, FileLock] = {}
        # SQLite's own busy handler polls, and can starve a writer.
        self._writing = threading.Lock()
        self._files = SqliteFiles(self._folder)
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self._files.path)),
            connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
            max_overflow=-1,
            pool_size=16,
            hide_parameters=True,
        )
        sa.event.listen(
            self.engine, "connect", lambda raw, _: raw.executescript(CONNECTION_OPTIONS)
        )

    @contextmanager
    def _begin(self) -> Iterator[sa.Connection]:
        with self._writing, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def require_room(self, num_bytes: int) -> None:
        self._files.require_room(num_bytes)

    def tidy(self) -> bool:
        self._files.keep_reserve()
        try:
            with self._writing:
                self._files.empty_log()
                more = self._files.shrink()
                self._files.empty_log()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                return False
            raise
        return more

    def migrate(self) -> None:
        # A change of journal mode fails, rather than waits, if another server is starting too.
        with FileLock(self._folder / "setup.lock"):
            self._files.set_up()
        with self.transaction() as connection:
            schema.migrate(connection)

    def try_lock(self, name: str) -> bool:
        if name not in self._locks:
            lock = FileLock(self._folder / "locks" / name, thread_local=False)
            with suppress(Timeout):
                lock.acquire(blocking=False)
                self._locks[name] = lock
        return name in self._locks

    def unlock(self, name: str) -> None:
        lock = self._locks.pop(name)
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


class _Postgres(Database):
    def __init__(self, url: str) -> None:
        self.engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={
                "connect_timeout": 10,
                "keepalives_idle": 30,
                "tcp_user_timeout": 60_000,
                "options": _POSTGRES_OPTIONS,
            },
            pool_size=16,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        self._session: sa.Connection | None = None

    def _begin(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.begin()

    def migrate(self) -> None:
        with self.transaction() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_number("setup"))))
            schema.migrate(connection)

    def try_lock(self, name: str) -> bool:
        return self._in_session(sa.func.pg_try_advisory_lock(_lock_number(name)))

    def unlock(self, name: str) -> None:
        self._in_session(sa.func.pg_advisory_unlock(_lock_number(name)))

    def _in_session(self, call: sa.Function[bool]) -> bool:
        if self._session is None:
            self._session = self.engine.connect()
        with self._session.begin():  # After a lost connection, the next one reconnects.
            return self._session.execute(sa.select(call)).scalar_one()


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"qprover {name}".encode()).digest()[:8], signed=True)
