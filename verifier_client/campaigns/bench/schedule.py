"""Which cells a benchmark runs, from the narrowest up, and the most that they can cost."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from operator import add
from typing import Any

from shared.errors import InputError
from shared.progress import working
from shared.targets.families import PLAIN_PREFIX, family_function
from verifier_client.campaigns.bench.progress import Trials
from verifier_client.campaigns.bench.scores import Score, Unrun
from verifier_client.campaigns.bench.trials import Cell, Connect, Quote, run_trial
from verifier_client.campaigns.runner import Stage
from verifier_client.remote.waiting import JobEndedError


@dataclass(kw_only=True)
class Schedule:
    """Call `estimate_costs`, and then give `stages` to the runner.

    Attributes:
        widths: In rising order.
        patience: A function is tried no wider on a device after this many failed cells in a row.
        shot_budget, seconds_budget: For all devices together, and across resumptions.
    """

    devices: dict[str, Connect]
    functions: list[str]
    widths: list[int]
    runs: int
    patience: int
    shot_budget: int | None
    seconds_budget: float | None
    trials: Trials
    _unrun: dict[Cell, tuple[Unrun, str]] = field(default_factory=dict)
    _quotes: dict[tuple[str, str], Quote] = field(default_factory=dict)

    @property
    def cells(self) -> list[Cell]:
        return [Cell(*each) for each in product(self.devices, self.functions, self.widths)]

    def score(self, cell: Cell) -> Score:
        trials = self.trials.of(cell, self.runs)
        return Score(cell, self.runs, self.trials.terms.shots, trials, *self._unrun.get(cell, ()))

    @working("estimating")
    def estimate_costs(self) -> None:
        """Estimate the widest cell that each device can run. That bounds narrower cells' cost."""
        for connect in self.devices.values():
            # Report a bad token now, and not as a device that refuses every cell.
            connect(self.trials.key).oracles()
        for backend, function in product(self.devices, self.functions):
            narrowest = family_function(function.removeprefix(PLAIN_PREFIX)).n
            for cell in (Cell(backend, function, n) for n in reversed(self.widths)):
                if cell.n < narrowest:
                    self._unrun[cell] = "too narrow", f"{function} needs n ≥ {narrowest}"
                elif (backend, function) not in self._quotes:
                    self._estimate(cell)
        if len(self._unrun) == len(self.cells):
            cell, (_, reason) = min(self._unrun.items(), key=lambda each: each[0].n)
            raise InputError(f"there is nothing to run. On {cell.backend}: {reason}")
        unknown = [pair[0] for pair, quote in self._quotes.items() if quote.seconds is None]
        if unknown and self.seconds_budget is not None:
            raise InputError(f"{unknown[0]} cannot estimate its seconds: use `shot_budget`")

    def most(self, backend: str) -> tuple[int, float | None]:
        """Return the shots and seconds that a device still needs if none of its cells fails."""
        cells = [cell for cell in self._open_cells() if cell.backend == backend]
        shots, seconds = self._needs(cells)
        is_known = all(self._quote(cell).seconds is not None for cell in cells)
        return shots, seconds if is_known else None

    def require_affordable(self) -> None:
        """Refuse a budget that is too small for any cell."""
        obstacles = [self._obstacle(cell, []) for cell in self._open_cells()]
        if all(obstacles) and not self.trials.by_run:
            shots = self.runs * min(quote.shots for quote in self._quotes.values())
            cheapest = f"a cell takes {shots:,} shots"
            raise InputError(
                f"the budget is too small for any cell ({cheapest}): raise it, or lower `runs` "
                "or `shots`"
            )

    def stages(self, on_scored: Callable[[Score], None]) -> Iterator[Stage]:
        for n in self.widths:
            chosen: list[Cell] = []
            for cell in [cell for cell in self._open_cells() if cell.n == n]:
                if obstacle := self._obstacle(cell, chosen):
                    self._unrun[cell] = obstacle
                else:
                    chosen.append(cell)
            ahead = [cell for cell in self._open_cells() if cell.n >= n]
            num_left = sum(len(self.trials.missing(cell, self.runs)) for cell in ahead)
            yield self._calls(chosen), num_left
            self.trials.save()
            for cell in chosen:
                on_scored(self.score(cell))

    def _estimate(self, cell: Cell) -> None:
        prover = self.devices[cell.backend](self.trials.key)
        target = cell.draw_target(self.trials.seed, 0)
        try:
            cost = prover.estimate(target, **self.trials.terms.request)
        except (InputError, JobEndedError) as error:
            self._unrun[cell] = "refused", str(error)
        else:
            self._quotes[cell.backend, cell.function] = Quote(
                max(self.trials.terms.shots, cost.shots), cost.seconds and max(0.0, cost.seconds)
            )

    def _quote(self, cell: Cell) -> Quote:
        return self._quotes[cell.backend, cell.function]

    def _open_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if cell not in self._unrun]

    def _needs(self, cells: list[Cell]) -> tuple[int, float]:
        jobs = [self._quote(cell) for cell in cells for _ in self.trials.missing(cell, self.runs)]
        return sum(job.shots for job in jobs), sum(job.seconds or 0 for job in jobs)

    def _spent(self) -> tuple[int, float]:
        """Count all of the checkpoint's runs, even those that this command does not name."""
        by_cell = defaultdict(list)
        for (cell, _), trial in self.trials.by_run.items():
            by_cell[cell].append(trial)
        shots = self.trials.terms.shots
        scores = [Score(cell, len(trials), shots, trials) for cell, trials in by_cell.items()]
        return sum(s.shots for s in scores), sum(s.device_seconds or 0 for s in scores)

    def _obstacle(self, cell: Cell, chosen: list[Cell]) -> tuple[Unrun, str] | None:
        """Return why this cell must not run, beside those already chosen, or None if it may."""
        if not self.trials.missing(cell, self.runs):
            return None
        narrower = [Cell(cell.backend, cell.function, n) for n in self.widths if n < cell.n]
        latest = [self.score(each) for each in narrower if each not in self._unrun][
            -self.patience :
        ]
        if len(latest) == self.patience and not any(score.passed for score in latest):
            return "skipped", f"n = {latest[-1].cell.n} did not pass"
        shots, seconds = map(add, self._needs([*chosen, cell]), self._spent())
        if self.shot_budget is not None and shots > self.shot_budget:
            return "over budget", f"it would pass the budget of {self.shot_budget:,} shots"
        if self.seconds_budget is not None and seconds > self.seconds_budget:
            return "over budget", f"it would pass the budget of {self.seconds_budget:,g} s"
        return None

    def _calls(self, cells: list[Cell]) -> list[tuple[Any, Callable[[], Any]]]:
        """The devices take turns, so that the workers keep several of them busy."""
        trials = self.trials
        runs = [(cell, run) for cell in cells for run in trials.missing(cell, self.runs)]
        runs.sort(key=lambda each: (each[1], each[0].function))

        def call_for(cell: Cell, run: int) -> Callable[[], Any]:
            connect, key = self.devices[cell.backend], trials.next_key((cell, run))
            given: dict[str, Any] = {"connect": connect, "key": key, "quote": self._quote(cell)}
            return partial(run_trial, cell, run, trials.terms, seed=trials.seed, **given)

        return [(run, call_for(*run)) for run in runs]
