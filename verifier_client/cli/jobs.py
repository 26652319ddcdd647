"""`qverify jobs`."""

import argparse

from shared.errors import InputError
from shared.text import printable
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.text import table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", nargs="?", help="a job's id; without it, list your jobs")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--cancel", action="store_true", help="stop the job")
    add("--save", type=options.output_path, metavar="FILE", help="wait, and save the job's reply")
    parser.add_argument(
        "--limit",
        type=options.natural,
        default=1000,
        metavar="N",
        help="jobs to list (%(default)s)",
    )
    options.add_prover_arguments(parser, resumable=False)


def run(args: argparse.Namespace) -> Output:
    prover = options.open_prover(args)
    if args.job is None and (args.cancel or args.save):
        raise InputError("--cancel and --save need a job's id")
    if not args.limit:
        raise InputError("--limit must be at least 1")
    if args.save:
        prover.download(args.job, args.save)
        return Output(f"Saved the reply to {args.save}.", {"path": str(args.save)})
    if args.job is None:
        jobs = list(prover.jobs(args.limit + 1))
    else:
        jobs = [prover.cancel(args.job) if args.cancel else prover.job(args.job)]
    records = [job.model_dump() for job in jobs[: args.limit]]
    data = {"jobs": records, "more": len(jobs) > args.limit}
    if not records:
        return Output("No jobs.", data)
    rows = [[printable(str(value or ""), 300) for value in record.values()] for record in records]
    more = (
        f"\nThese are the newest {args.limit:,}: raise --limit to see more." if data["more"] else ""
    )
    return Output(table([list(records[0]), *rows]) + more, data)
