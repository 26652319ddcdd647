"""How far a campaign has come."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from shared.sampling import derive_seed
from shared.targets.loading import is_target
from verifier_client.campaigns.cells import Cell, Outcome
from verifier_client.campaigns.checkpoint import Checkpoint
from verifier_client.campaigns.tallies import Results, Tally


class Progress(Checkpoint[Cell, Outcome]):
    """A cell's runs are counted in order, so its tally also says which run comes next."""

    format = "qverify-checkpoint"
    described_as = "a campaign's checkpoint"
    # Checkpoints of version 0.1 lack this setting, and still open.
    optional_settings = ("target files",)

    def __init__(
        self,
        cells: Sequence[Cell],
        *,
        seed: int | None = None,
        path: Path | None = None,
        prover: str | None = None,
    ) -> None:
        self.results: Results = dict.fromkeys(cells, Tally())
        super().__init__(_settings(list(self.results), prover), seed=seed, path=path)

    def record(self, run: Cell, outcome: Outcome) -> None:
        self.results[run] = self.results[run].with_one_more(outcome)

    def so_far(self) -> str:
        total = Tally.total(self.results.values())
        return f"{total.rejected:,} rejected, {total.right:,} right, {total.wrong:,} wrong"

    def _dump(self) -> dict[str, Any]:
        return {"tallies": [astuple(tally) for tally in self.results.values()]}

    def _load(self, saved: dict[str, Any]) -> None:
        tallies = [Tally(*map(int, counts)) for counts in saved["tallies"]]
        self.results = dict(zip(self.results, tallies, strict=True))


def _settings(cells: list[Cell], prover: str | None) -> dict[str, Any]:
    """Return each setting's distinct values, so that a refusal can name the one that changed."""
    columns = {
        name: list(dict.fromkeys(vars(cell)[name] for cell in cells)) for name in vars(cells[0])
    }
    files = {cell.sample_target for cell in cells if is_target(cell.target)}
    return columns | {
        "combinations": derive_seed(repr(cells)),
        "target files": derive_seed(*sorted({str(target.to_json()) for target in files})),
        "prover": prover,
    }
