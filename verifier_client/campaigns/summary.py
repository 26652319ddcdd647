"""A soundness campaign's results, for people."""

from collections import defaultdict
from collections.abc import Callable

from shared.text import printable
from verifier_client.campaigns.cells import HONEST, Cell
from verifier_client.campaigns.tallies import CONFIDENCE, Results, Tally, above_delta, interval
from verifier_client.text import table

COUNTS = ["runs", "rejected", "right", "wrong", f"wrong rate ({CONFIDENCE:.0%} interval)"]


def rate(count: int, runs: int) -> str:
    low, high = interval(count, runs)
    return f"{100 * count / runs:.3g}% ({100 * low:.3g} to {100 * high:.3g})"


def pooled(
    results: Results, key: Callable[[Cell], tuple[str, ...]]
) -> dict[tuple[str, ...], Tally]:
    groups = defaultdict(list)
    for cell, tally in results.items():
        groups[key(cell)].append(tally)
    return {name: Tally.total(tallies) for name, tallies in groups.items()}


def counts(tally: Tally) -> list[str]:
    numbers = (tally.runs, tally.rejected, tally.right, tally.wrong)
    return [*(f"{number:,}" for number in numbers), rate(tally.wrong, tally.runs)]


def broken_guarantees(results: Results) -> list[Cell]:
    return [cell for cell in above_delta(results) if cell.is_guaranteed]


def describe(results: Results) -> str:
    dishonest = {cell: tally for cell, tally in results.items() if cell.strategy != HONEST}
    covered = {cell: tally for cell, tally in dishonest.items() if cell.is_guaranteed}
    sections = [
        _by_target(results, dishonest),
        _by_strategy(covered),
        _conclusion(results, covered),
    ]
    return "\n\n".join(filter(None, sections))


def _by_target(results: Results, dishonest: Results) -> str:
    def key(cell: Cell) -> tuple[str, ...]:
        return cell.verifier, printable(cell.target)

    controls = pooled({cell: results[cell] for cell in results if cell not in dishonest}, key)
    rows = [["protocol", "target", *COUNTS, "honest control right"]]
    for name, tally in pooled(dishonest, key).items():
        rows.append([*name, *counts(tally), f"{controls[name].right} of {controls[name].runs}"])
    return table(rows)


def _by_strategy(covered: Results) -> str:
    groups = pooled(covered, lambda cell: (printable(cell.strategy),))
    rows = [[*name, *counts(tally)] for name, tally in groups.items()]
    return table([["strategy (false τ aside)", *COUNTS], *rows]) if rows else ""


def _conclusion(results: Results, covered: Results) -> str:
    broken = broken_guarantees(results)
    lines = [
        f"UNSOUND: {printable(cell.strategy)} on {printable(cell.target)} ({cell.verifier}) has a "
        f"wrong answer accepted in {rate(results[cell].wrong, results[cell].runs)} of runs."
        for cell in broken
    ]
    if covered and not broken:
        total = Tally.total(covered.values())
        lines.append(
            f"SOUND: where the guarantee applies, {total.wrong:,} of {total.runs:,} runs accepted "
            f"a wrong answer, and no cell is significantly above δ = {next(iter(covered)).delta:g}."
        )
    if fooled := {printable(cell.target) for cell in above_delta(results) if cell not in broken}:
        lines.append(f"A false τ fools the paper's protocol on {', '.join(sorted(fooled))}.")
    return "\n".join(lines)
