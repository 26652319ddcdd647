"""The file from which a campaign or a benchmark resumes."""

import hashlib
import json
import secrets
from abc import ABC, abstractmethod
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from shared.errors import InputError
from shared.outputs import write_output

Run = TypeVar("Run")
Outcome = TypeVar("Outcome")

_VERSION = 1


class Checkpoint(ABC, Generic[Run, Outcome]):
    """The outcomes so far. If `path` exists they are loaded from it, and its settings must match.

    Attributes:
        seed: The one given, or else the file's, or else a random one.
        key: The root of the jobs' idempotency keys, so that none is paid for twice.
    """

    format: ClassVar[str]
    described_as: ClassVar[str]
    optional_settings: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: dict[str, Any], *, seed: int | None, path: Path | None) -> None:
        self.settings = settings
        self.path = path
        self.seed = secrets.randbits(63) if seed is None else seed
        self.renew_key()
        if path and path.exists():
            self._resume(path, seed)

    @abstractmethod
    def record(self, run: Run, outcome: Outcome) -> None: ...

    @abstractmethod
    def so_far(self) -> str:
        """Sum up the outcomes, for a user who is interrupted."""

    @abstractmethod
    def _dump(self) -> dict[str, Any]: ...

    @abstractmethod
    def _load(self, saved: dict[str, Any]) -> None: ...

    def renew_key(self) -> None:
        self.key = secrets.token_hex(12)

    def job_key(self, *run: object) -> str:
        return hashlib.sha256(repr((self.key, *run)).encode()).hexdigest()[:24]

    def save(self) -> None:
        if self.path is None:
            return
        header = {"format": self.format, "version": _VERSION, "seed": self.seed, "key": self.key}
        settings = self.settings | {"qverify version": version("qverify")}  # Only for the record.
        content = header | {"settings": settings} | self._dump()
        write_output(self.path, json.dumps(content), backup=False)

    def _resume(self, path: Path, seed: int | None) -> None:
        try:
            saved = json.loads(path.read_bytes())
            if (saved["format"], saved["version"]) != (self.format, _VERSION):
                raise ValueError
            self.seed, self.key = int(saved["seed"]), str(saved["key"])
            wanted = self.settings | {"seed": self.seed if seed is None else seed}
            found = {name: wanted[name] for name in self.optional_settings}
            found |= saved["settings"] | {"seed": self.seed}
            changed = [name for name in wanted if found[name] != wanted[name]]
            if not changed:
                self._load(saved)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                f"{path} is not {self.described_as} of version {_VERSION}: name another file"
            ) from None
        if changed:
            raise InputError(
                f"{path} was begun with other settings ({', '.join(changed)}): "
                "repeat those, or name another file"
            )
