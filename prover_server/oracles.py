"""The targets that the operator offers by name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from shared.errors import InputError
from shared.targets.files.design import choices
from shared.targets.loading import DESIGN_FORMATS, SUFFIXES, LogicFile, load_target, naming

_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})(?=#|$)")


@dataclass(frozen=True)
class Offer:
    """An oracle on offer: a target's JSON, or a logic file and an output to build on demand."""

    n: int
    source: dict[str, Any] | tuple[LogicFile, str]

    def definition(self) -> dict[str, Any]:
        return self.source if isinstance(self.source, dict) else _definition(*self.source)

    @property
    def is_small_table(self) -> bool:
        return isinstance(self.source, dict) and "table" in self.source


@lru_cache(maxsize=32)
def _definition(file: LogicFile, output: str) -> dict[str, Any]:
    return file.design().target(output).to_json()


def load_oracles(folder: Path) -> dict[str, Offer]:
    """Name each oracle after its file: STEM, or STEM#INDEX and STEM#NAME for several outputs."""
    if not folder.is_dir():
        raise InputError(f"--oracles: {folder} is not a folder")
    oracles = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            for name, oracle in _offered(path):
                if name in oracles:
                    raise InputError(f"two files in {folder} give the oracle name {name!r}")
                oracles[name] = oracle
    return oracles


def _offered(path: Path) -> Iterator[tuple[str, Offer]]:
    if path.suffix.lower() in DESIGN_FORMATS:
        with naming(path):
            file = LogicFile.read(path)
            design = file.design()
        if len(design.outputs) > 1:
            for choice in choices([each.name for each in design.outputs]):
                yield f"{path.stem}#{choice}", Offer(len(design.inputs), (file, choice))
            return
    target = load_target(path)
    yield path.stem, Offer(target.n, target.to_json())


def find_oracle(oracles: Mapping[str, Offer], name: str) -> Offer | None:
    """The name may keep its file's suffix, as `--target` would have it."""
    return oracles.get(name) or oracles.get(_SUFFIX.sub("", name, count=1))
