"""How far a campaign has come, and the checkpoint file from which it resumes."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from shared.errors import InputError
from shared.outputs import write_output
from shared.sampling import derive_seed
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.tallies import Results, Tally

_FORMAT, _VERSION = "qverify-checkpoint", 1


def new_key() -> str:
    return secrets.token_hex(12)


@dataclass
class Progress:
    """A cell's runs are counted in order, so its tally also says which run comes next.

    Attributes:
        key: Names this campaign's jobs on a prover, so that none is paid for twice.
    """

    seed: int
    results: Results
    settings: dict[str, Any]
    path: Path | None
    key: str = field(default_factory=new_key)

    @classmethod
    def open(
        cls,
        cells: Sequence[Cell],
        *,
        seed: int | None = None,
        path: Path | None = None,
        url: str | None = None,
    ) -> Self:
        """Resume from `path` if it exists. The seed defaults to the file's, or to a random one."""
        results = dict.fromkeys(cells, Tally())
        fresh_seed = secrets.randbits(63) if seed is None else seed
        progress = cls(fresh_seed, results, _settings(list(results), url), path)
        if path and path.exists():
            progress._resume(path, seed)
        return progress

    def save(self) -> None:
        if self.path is None:
            return
        content = {
            "format": _FORMAT,
            "version": _VERSION,
            "seed": self.seed,
            "key": self.key,
            "settings": self.settings,
            "tallies": [astuple(tally) for tally in self.results.values()],
        }
        write_output(self.path, json.dumps(content), backup=False)

    def _resume(self, path: Path, seed: int | None) -> None:
        try:
            saved = json.loads(path.read_bytes())
            if (saved["format"], saved["version"]) != (_FORMAT, _VERSION):
                raise ValueError
            self.seed, self.key = int(saved["seed"]), str(saved["key"])
            wanted = self.settings | {"seed": self.seed if seed is None else seed}
            found = saved["settings"] | {"seed": self.seed}
            tallies = [Tally(*map(int, counts)) for counts in saved["tallies"]]
            changed = [name for name in wanted if found[name] != wanted[name]]
            if not changed:
                self.results = dict(zip(self.results, tallies, strict=True))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                f"{path} is not a campaign's checkpoint of version {_VERSION}: name another file"
            ) from None
        if changed:
            raise InputError(
                f"{path} was begun with other settings ({', '.join(changed)}): "
                "repeat those, or name another file"
            )


def _settings(cells: list[Cell], url: str | None) -> dict[str, Any]:
    """Return each setting's distinct values, so that a refusal can name the one that changed."""
    columns = {
        name: list(dict.fromkeys(vars(cell)[name] for cell in cells)) for name in vars(cells[0])
    }
    functions = {str(target.to_json()) for target in {cell.specimen for cell in cells}}
    return columns | {
        "combinations": derive_seed(repr(cells)),
        "target definitions": derive_seed(*sorted(functions)),
        "prover": url,
        "qverify version": version("qverify"),
    }
