"""`qverify plan`."""

import argparse
from dataclasses import asdict, replace
from typing import Any

from shared.errors import InputError
from shared.sampling import equivalent_shots
from shared.targets.loading import load_target
from shared.targets.target import SMALL_TABLE_FORMS, Target
from shared.text import printable
from verifier_client.cli import options, plan_robustness, provers
from verifier_client.cli.output import Output
from verifier_client.data import Examples
from verifier_client.readers import read_examples
from verifier_client.text import table
from verifier_client.verification import planning
from verifier_client.verification.planning import Plan
from verifier_client.verification.requirements import Requirements

_USUAL_N, _USUAL_TAU = 64, 1 / 4  # For a plan with no function: those of the demo.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--n", type=options.natural, help="the number of variables (default: the target's, or 64)")
    add("--tau", type=options.number, help="the smallest coefficient (the target's, or 1/4)")
    add("--min-weight", type=options.number, metavar="W", help="also demand this Fourier weight")
    add("--examples", metavar="FILE", help="the file that `verify` will get, which sets its shots")
    add("--minus-one-is", type=int, choices=(0, 1), help="the bit that −1 means in the examples")
    add("--shots", type=options.natural, metavar="K", help="estimate these, not the usual number")
    options.add_circuit_argument(parser)
    options.add_accuracy_arguments(parser)
    options.add_function_arguments(parser)
    options.add_prover_arguments(parser, resumable=False)
    plan_robustness.add_arguments(parser)


def run(args: argparse.Namespace) -> Output:
    if robustness := plan_robustness.run(args):
        return robustness
    provers.require_function(args)
    if bool(args.oracle) > bool(args.prover) or (args.prover and not (args.oracle or args.target)):
        raise InputError("an estimate needs --prover URL with --oracle NAME or --target FILE")
    if args.shots is not None and not args.prover:
        raise InputError("--shots goes with --prover URL or --backend NAME, for an estimate")
    target = load_target(args.target) if args.target else None
    path = args.examples
    examples = read_examples(path, minus_one_is=args.minus_one_is) if path else None
    n = _width(args, target, examples)
    needs = Requirements(
        epsilon=args.epsilon, delta=args.delta, tau=args.tau, min_weight=args.min_weight
    )
    tau = needs.tau or _own_tau(target)
    plans = [_tight_plan(n, needs, tau, target, examples)]
    plans += [planning.plan(n, replace(needs, tau=tau, protocol="paper"))] if tau else []
    plans = [
        replace(p, shots=equivalent_shots(p.shots, phase_oracle=args.phase_oracle)) for p in plans
    ]
    rows = [
        [p.protocol, f"{p.shots:,}", f"{p.examples:,}", f"{p.fewest_examples:,}"] for p in plans
    ]
    lines = [
        f"n = {n}, {f'τ = {tau:g}, ' if tau else ''}ε = {args.epsilon:g}, δ = {args.delta:g}",
        table([["protocol", "shots", "examples", "fewest examples"], *rows]),
        *(f"{p.protocol} is past {limit}." for p in plans for limit in p.past_limits),
        *([] if tau else ["For a target of so many forms, the paper's protocol needs --tau."]),
    ]
    data: dict[str, Any] = {"n": n, "epsilon": args.epsilon, "delta": args.delta, "tau": tau}
    data["paper"] = None
    data |= {p.protocol: {**asdict(p), "past_limits": p.past_limits} for p in plans}
    if args.prover:
        from verifier_client.cli import plan_device  # It loads pydantic.

        shots = plans[0].shots if args.shots is None else args.shots
        device = plan_device.run(args, target, needs, shots)
        lines.append(device.text)
        data |= device.data
    return Output("\n".join(lines), data)


def _own_tau(target: Target | None) -> float | None:
    """A wide target's spectrum may be too long to list, and `verify` does not go by it."""
    if target is None:
        return _USUAL_TAU
    return target.tau if len(target.forms) <= SMALL_TABLE_FORMS else None


def _tight_plan(
    n: int, needs: Requirements, tau: float | None, target: Target | None, examples: Examples | None
) -> Plan:
    """Return the shots and the minimum that `verify` would use, and the examples advised for τ."""
    job = planning.plan(n, needs)
    if target:
        tau = tau or planning.sizing_tau(target, needs)
        job = replace(job, shots=planning.shots_for(planning.sizing_tau(target, needs)))
    if examples is not None:
        job = replace(job, shots=planning.default_shots(len(examples), needs))
    return replace(job, examples=planning.plan(n, replace(needs, tau=tau)).examples)


def _width(args: argparse.Namespace, target: Target | None, examples: Examples | None) -> int:
    n = target.n if target else _oracle_width(args) if args.oracle else None
    if examples is not None and n not in (None, examples.n):
        raise InputError(f"the function has {n} variables, but the examples have {examples.n}")
    if args.n is not None:
        return int(args.n)
    return (n or _USUAL_N) if examples is None else examples.n


def _oracle_width(args: argparse.Namespace) -> int:
    widths = {oracle.name: oracle.n for oracle in options.open_prover(args).oracles()}
    if args.oracle not in widths:
        known = printable(", ".join(widths) or "none", 300)
        raise InputError(f"the prover has no oracle {args.oracle!r}; it has: {known}")
    return widths[args.oracle]
