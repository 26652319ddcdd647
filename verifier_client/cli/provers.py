"""Which prover a command asks: a server at a URL, or a private one on a backend."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from shared.errors import InputError
from shared.wire.backends import BACKEND_USAGE

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover
    from verifier_client.remote.private import PrivateProver

_BUDGETS = ("shot_budget", "seconds_budget")


@dataclass
class Choice:
    """What `--prover` or `--backend` leaves in `args.prover`."""

    flag: str
    name: str
    private: PrivateProver | None = None

    @property
    def is_private(self) -> bool:
        return self.flag == "--backend"

    @property
    def keeps_jobs(self) -> bool:
        """A private simulator's jobs end with the command."""
        return self.private.address.is_paid if self.private else True

    def as_typed(self) -> str:
        return f"{self.flag} {shlex.quote(self.name)}"


def add_choice_arguments(add: Callable[..., Any], **options: Any) -> None:
    for flag, metavar, summary in (
        ("--prover", "URL", "a prover's address"),
        ("--backend", "NAME", f"start a private prover on {BACKEND_USAGE}"),
    ):
        kind = partial(Choice, flag)
        add(flag, dest="prover", type=kind, metavar=metavar, help=summary, **options)


def budgets(args: argparse.Namespace) -> dict[str, int]:
    return {name: value for name in _BUDGETS if (value := getattr(args, name, None)) is not None}


def require_function(args: argparse.Namespace) -> None:
    if args.prover and args.prover.is_private and not args.target:
        raise InputError("--backend needs --target FILE, since a private prover has no oracles")


def connectors(
    args: argparse.Namespace, choices: Sequence[Choice], *, spends: bool
) -> list[Callable[..., Prover]]:
    """Return picklable makers of `Prover`s. Private ones run until the command ends."""
    from verifier_client.remote.client import Prover
    from verifier_client.remote.private import PrivateProver

    for choice in choices:
        if choice.is_private and choice.private is None:
            choice.private = args.resources.enter_context(
                PrivateProver(backend=choice.name, **budgets(args))
            )
    options = {"timeout": args.timeout, "allow_http": args.allow_http, "ca_file": args.ca_file}
    return [
        partial(Prover, **_address(choice, spends and not budgets(args)), **options)
        for choice in choices
    ]


def with_key(connect: Callable[..., Prover], key: str, **options: Any) -> Prover:
    """Open a prover whose next job has this key. Unlike with `resume`, that job may be new."""
    prover = connect(**options)
    prover.key = key
    return prover


def _address(choice: Choice, lacks_budget: bool) -> dict[str, Any]:
    if choice.private is None:
        return {"url": choice.name}
    address = choice.private.address
    if address.is_paid and lacks_budget:
        raise InputError(
            f"{choice.name} is not known to be a local simulator, so it counts as paid: give "
            "--shot-budget K, the most shots that this command may spend"
        )
    # Its port changes from run to run, so its unfinished jobs are filed under the backend instead.
    identity = f"backend:{choice.name}:{address.device}"
    return {
        "url": address.url,
        "token": address.token,
        "identity": identity,
        "keeps_jobs": choice.keeps_jobs,
    }
