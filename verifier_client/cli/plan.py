"""`qverify plan`."""

import argparse
from dataclasses import asdict

from shared.errors import InputError
from shared.targets.loading import load_target
from verifier_client.cli import options, plan_robustness, provers
from verifier_client.cli.output import Output
from verifier_client.text import printable, table
from verifier_client.verification.planning import plan
from verifier_client.verification.requirements import PROTOCOLS, Requirements


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--n", type=options.natural, help="the number of variables (default: the target's, or 64)")
    add("--tau", type=options.number, help="the smallest coefficient (the target's, or 1/4)")
    add("--min-weight", type=options.number, metavar="W", help="also demand this Fourier weight")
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
    target = load_target(args.target) if args.target else None
    n = target.n if target else _oracle_width(args) if args.oracle else 64
    n = n if args.n is None else args.n
    tau = (target.tau if target else 1 / 4) if args.tau is None else args.tau
    settings = {"epsilon": args.epsilon, "delta": args.delta, "tau": tau}
    plans = [
        plan(n, Requirements(**settings, min_weight=args.min_weight, protocol=protocol))
        for protocol in PROTOCOLS
    ]
    rows = [
        [p.protocol, f"{p.shots:,}", f"{p.examples:,}", f"{p.fewest_examples:,}"] for p in plans
    ]
    lines = [
        f"n = {n}, τ = {tau:g}, ε = {args.epsilon:g}, δ = {args.delta:g}",
        table([["protocol", "shots", "examples", "refused below"], *rows]),
        *(f"{p.protocol} is past {limit}." for p in plans for limit in p.past_limits),
    ]
    data = {"n": n, **settings}
    data |= {p.protocol: {**asdict(p), "past_limits": p.past_limits} for p in plans}
    if args.prover:
        cost = options.open_prover(args).estimate(target or args.oracle, shots=plans[0].shots)
        data["estimate"] = cost.model_dump()
        lines.append(
            f"On {printable(cost.backend, 80)}: {cost.qubits} qubits, {cost.two_qubit_gates:,} "
            f"two-qubit gates, depth {cost.depth:,}, {cost.shots:,} shots. Nothing was spent."
        )
    return Output("\n".join(lines), data)


def _oracle_width(args: argparse.Namespace) -> int:
    widths = {oracle.name: oracle.n for oracle in options.open_prover(args).oracles()}
    if args.oracle not in widths:
        known = printable(", ".join(widths) or "none", 300)
        raise InputError(f"the prover has no oracle {args.oracle!r}; it has: {known}")
    return widths[args.oracle]
