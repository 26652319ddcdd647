"""An honest prover's shots, and the true regret of a verdict."""

from shared.noise import Noise
from shared.sampling import exact_shots
from verifier_client.data import Counts


def shots_of(target, rng, count=512, noise="depolarizing:0.05"):
    rows = Noise.parse(noise).apply(exact_shots(target, count, rng), target.n, rng, with_y=True)
    return Counts.from_rows(rows, target.n + 1)


def regret_of(verdict, target):
    return target.regret(sum(1 << index for index in verdict.parity))
