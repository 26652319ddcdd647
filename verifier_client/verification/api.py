"""The main job: from untrusted samples and trusted examples to a verdict."""

from dataclasses import replace
from typing import Any

from shared.errors import MalformedReplyError
from verifier_client.readers.sources import examples_or_target, obtain_samples
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements
from verifier_client.verification.theorem3 import PaperProtocol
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
    shots: int | None = None,
    seed: int | None = None,
    effort: float = 1.0,
    bit_order: str | None = None,
) -> Verdict:
    """Certify a parity within `epsilon` of the best one, or reject.

    Whatever the samples are, a worse answer is accepted with probability at most `delta`.

    Args:
        samples: A counts dict, `BitArray`, 0/1 array, file or reply, of n-bit samples or
            (n+1)-bit raw shots. Or `Prover.oracle(...)`, which is asked only once the examples
            have been found fit.
        examples: A file, an (X, y) pair, an array or DataFrame, or a target to draw them from.
        tau: The smallest nonzero Fourier coefficient. The paper's protocol takes it as a promise.
        min_weight: Also demand this much Fourier weight on the certified strings.
        protocol: "tight", which is sound for every function, or "paper".
        shots: How many to ask of a prover, if not the protocol's own number.
        seed: Seeds the examples drawn from a `Target`. A prover that guesses it can cheat.
        effort: Scales the work that the search does before it gives up.
        bit_order: "q0-first" if qubit 0 is leftmost in the samples' keys, and so y rightmost.

    Raises:
        InputError: The settings or the examples are unfit, or the widths differ.
        NoVerdictError: The prover gave no answer.
    """
    needs = Requirements(
        epsilon=epsilon, delta=delta, tau=tau, min_weight=min_weight, protocol=protocol
    )
    source = examples_or_target(examples)
    verifier = (
        PaperProtocol(source, needs, seed=seed)
        if protocol == "paper"
        else TightProtocol(source, needs, seed=seed, effort=effort)
    )
    try:
        counts, provenance = obtain_samples(
            samples,
            n=source.n,
            shots=verifier.shots if shots is None else shots,
            bit_order=bit_order,
        )
    except MalformedReplyError as error:
        reason = ". ".join([str(error), *getattr(error, "__notes__", [])])
        return Verdict(requirements=needs, n=source.n, reason=reason)
    if counts.total:
        verdict = verifier.judge(counts)
    else:
        reason = "no shot has y = 1, though half of an honest prover's do."
        verdict = Verdict(requirements=needs, n=source.n, reason=reason)
    return replace(verdict, samples=counts, provenance=provenance)
