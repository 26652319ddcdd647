"""The part of `qverify plan` that asks a prover what its device would need."""

import argparse
from functools import cache
from typing import Any

from shared.sampling import equivalent_shots
from shared.targets.target import Target
from shared.text import printable
from shared.wire.bodies import Estimate
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.verification.device_shots import LEAST_CLEAN_SHARE, likely_shots
from verifier_client.verification.requirements import Requirements


def run(args: argparse.Namespace, target: Target | None, needs: Requirements, shots: int) -> Output:
    prover = options.open_prover(args)

    @cache
    def estimate(shots: int) -> Estimate:
        return prover.estimate(target or args.oracle, shots=shots, phase_oracle=args.phase_oracle)

    cost = estimate(shots)
    data: dict[str, Any] = {
        "estimate": cost.model_dump(),
        "likely_shots": None,
        "likely_seconds": None,
    }
    lines = [
        f"On {printable(cost.backend, 80)}: {cost.qubits} qubits, {cost.two_qubit_gates:,} "
        f"two-qubit gates, depth {cost.depth:,}, {_bill(cost)}. Nothing was spent."
    ]
    if cost.clean_share is not None:
        lines.append(f"By its calibration, {_in_words(cost.clean_share)} no error.")
        if likely := likely_shots(cost.clean_share, needs, target):
            likely = equivalent_shots(likely, phase_oracle=args.phase_oracle)
            data |= {"likely_shots": likely, "likely_seconds": estimate(likely).seconds}
            lines.append(f"Likely to be enough: {_bill(estimate(likely))} (--shots {likely}).")
        else:
            lines.append("That is so few that no number of shots is likely to be enough.")
    return Output("\n".join(lines), data)


def _bill(cost: Estimate) -> str:
    time = "" if cost.seconds is None else f" in about {cost.seconds:,.1f} seconds of device time"
    return f"{cost.shots:,} shots{time}"


def _in_words(share: float) -> str:
    if share >= 0.01:
        return f"{share:.0%} of the shots meet"
    if share < LEAST_CLEAN_SHARE:
        return f"less than one shot in {1 / LEAST_CLEAN_SHARE:,.0f} meets"
    return f"one shot in {float(f'{1 / share:.2g}'):,.0f} meets"
