"""The targets that the operator offers by name."""

from pathlib import Path

from shared.errors import InputError
from shared.targets.loading import load_target
from shared.targets.table import Target


def load_oracles(folder: Path) -> dict[str, Target]:
    if not folder.is_dir():
        raise InputError(f"--oracles: {folder} is not a folder")
    oracles = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".json", ".qasm") and not path.name.startswith("."):
            if path.stem in oracles:
                raise InputError(f"two files in {folder} give the oracle name {path.stem!r}")
            oracles[path.stem] = load_target(path)
    return oracles
