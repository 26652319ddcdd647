"""`verify`: it gets the samples, runs one of the three protocols, and tests the samples' fit."""

import math
from dataclasses import replace
from typing import Any

from shared.errors import InputError, MalformedReplyError
from shared.progress import working
from shared.sampling import Sampler
from shared.targets.target import Target
from verifier_client.data import Examples
from verifier_client.readers.sources import examples_or_target, obtain_samples, usual_shots
from verifier_client.verification.diagnosis import with_support
from verifier_client.verification.known import KnownProtocol
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements
from verifier_client.verification.theorem3 import PaperProtocol, require_true_promise
from verifier_client.verification.tight import TightProtocol
from verifier_client.verification.verdict import Verdict


def verify(
    samples: Any,
    examples: Any,
    *,
    epsilon: float = DEFAULT_EPSILON,
    delta: float = DEFAULT_DELTA,
    tau: float | None = None,
    min_weight: float | None = None,
    protocol: str = "tight",
    allow_negation: bool = False,
    min_label_noise: float = 0.0,
    shots: int | None = None,
    seed: int | None = None,
    effort: float = 1.0,
    bit_order: str | None = None,
) -> Verdict:
    """Certify a parity whose error rate on f is within `epsilon` of the best one's, or reject.

    Whatever the samples are, a worse answer is accepted with probability at most `delta`.
    Samples that do not fit the function are rejected too; see `Verdict.support`.

    Args:
        samples: A counts dict, `BitArray`, 0/1 array, file or reply, of n-bit samples or
            (n+1)-bit raw shots. Or `Prover.oracle(...)`, which is asked only once the examples
            have been found usable.
        examples: A file, an (X, y) pair, an array or DataFrame, or your own target.
        tau: The smallest nonzero Fourier coefficient. The paper's protocol takes it as a promise.
        min_weight: Also demand that the certified coefficients' squares add up to this.
        protocol: "tight", which is sound for every function, or "paper".
        allow_negation: Negated parities compete too, so the largest |coefficient| wins.
        min_label_noise: A promise that each label was flipped independently with at least this
            probability. It lets noisier labels be checked, and if false lets a wrong answer pass.
        shots: How many to ask of a prover, if not the protocol's own number.
        seed: Seeds what is drawn for a `Target`. A prover that guesses it can cheat.
        effort: Scales the work that the search does before it gives up.
        bit_order: "q0-first" if qubit 0 is leftmost in the samples' keys, and so y rightmost.

    Raises:
        InputError: The settings or the examples are unusable, or the widths differ.
        NoVerdictError: The prover gave no answer.
    """
    needs = Requirements(
        epsilon=epsilon,
        delta=delta,
        tau=tau,
        min_weight=min_weight,
        protocol=protocol,
        allow_negation=allow_negation,
        min_label_noise=min_label_noise,
    )
    source = examples_or_target(examples)
    if protocol == "paper":
        require_true_promise(needs, source)
        if isinstance(samples, Sampler):
            require_true_promise(needs, samples.function)
    verdict = run_protocol(
        samples, source, needs, shots=shots, seed=seed, effort=effort, bit_order=bit_order
    )
    with working("comparing the samples with the function"):
        return with_support(verdict, source)


def run_protocol(
    samples: Any,
    source: Examples | Target,
    needs: Requirements,
    *,
    shots: int | None = None,
    seed: int | None = None,
    effort: float = 1.0,
    bit_order: str | None = None,
) -> Verdict:
    """Run the protocol alone, without `verify`'s tests of τ and of the samples.

    Soundness campaigns call this, to measure what the protocol itself lets through.
    """
    if not 0 <= effort < math.inf:
        raise InputError(f"`effort` must be a finite number, at least 0, not {effort}")
    verifier = _prepare(source, needs, seed=seed, effort=effort)
    try:
        counts, provenance = obtain_samples(
            samples,
            n=source.n,
            shots=usual_shots(samples, verifier.shots) if shots is None else shots,
            bit_order=bit_order,
        )
    except MalformedReplyError as error:
        reason = ". ".join([str(error), *getattr(error, "__notes__", [])])
        return Verdict(requirements=needs, n=source.n, reason=reason)
    if counts.total:
        with working("verifying"):
            verdict = verifier.judge(counts)
    else:
        reason = "no shot has y = 1, though half of an honest prover's do."
        verdict = Verdict(requirements=needs, n=source.n, reason=reason)
    return replace(verdict, samples=counts, provenance=provenance)


@working("checking the examples")
def _prepare(
    source: Examples | Target, needs: Requirements, *, seed: int | None, effort: float
) -> PaperProtocol | KnownProtocol | TightProtocol:
    if needs.protocol == "paper":
        return PaperProtocol(source, needs, seed=seed)
    if isinstance(source, Target) or source.is_truth_table:
        return KnownProtocol(source, needs, seed=seed, effort=effort)
    return TightProtocol(source, needs, effort=effort)
