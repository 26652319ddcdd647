"""SQLite for one host, or PostgreSQL for several, each with locks that die with their holder."""

import hashlib
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from prover_server.jobs import schema
from prover_server.settings import StateSettings
from shared.errors import InputError

# A commit survives a power cut. Each connection has its own cache, so that is kept small.
_SQLITE_OPTIONS = (
    "PRAGMA synchronous=FULL; PRAGMA cache_size=-256; PRAGMA journal_size_limit=16000000"
)
# A server that has vanished gives up its locks within about a minute.
_POSTGRES_OPTIONS = (
    "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3 "
    "-c idle_in_transaction_session_timeout=60s"
)


class Database(ABC):
    engine: sa.Engine

    @property
    def url(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    @abstractmethod
    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """Open a transaction that will write."""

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
        database.migrate()
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        raise InputError(f"cannot open the job database: {cause}") from None
    finally:
        database.engine.dispose()  # It connects again on demand, and a failure leaves nothing open.
    return database


class _Sqlite(Database):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._locks: dict[str, FileLock] = {}
        self._writing = threading.Lock()  # SQLite's own waiting is by sleeps, and is not fair.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = self._folder / "jobs.sqlite"
        self._path.touch(mode=0o600)
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self._path)),
            connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
            max_overflow=-1,
            pool_size=16,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "connect", lambda raw, _: raw.executescript(_SQLITE_OPTIONS))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._writing, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        # A change of journal mode fails, rather than waits, if another server is starting too.
        with FileLock(self._folder / "setup.lock"), closing(sqlite3.connect(self._path)) as setup:
            setup.execute("PRAGMA journal_mode=WAL")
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

    def transaction(self) -> AbstractContextManager[sa.Connection]:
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
