"""What the user asks of a verdict."""

from dataclasses import dataclass

from shared.display import Record
from shared.errors import InputError
from verifier_client.check import Certificate, Terms

PROTOCOLS = ("tight", "paper")
DEFAULT_EPSILON = 0.05
DEFAULT_DELTA = 0.01

# Lower values would need more examples than anyone has, and strain floating point.
_LOWEST = {"epsilon": 1e-6, "delta": 1e-100, "tau": 1e-6, "min_weight": 1e-6}


@dataclass(frozen=True, kw_only=True)
class Requirements(Record):
    """An answer may have a regret above `epsilon` with probability at most `delta`.

    A parity's regret is how much more often it errs on f than the best parity does.

    Attributes:
        tau: The smallest nonzero Fourier coefficient. The paper's protocol takes it as a promise;
            the tight one only sizes its work by it.
        min_weight: Also demand this much Fourier weight on the certified strings.
        allow_negation: Negated parities compete too, so the largest |coefficient| wins.
        min_label_noise: A promise that each label was flipped independently with at least this
            probability. If it is overstated, a wrong answer can be accepted.
    """

    epsilon: float = DEFAULT_EPSILON
    delta: float = DEFAULT_DELTA
    tau: float | None = None
    min_weight: float | None = None
    protocol: str = PROTOCOLS[0]
    allow_negation: bool = False
    min_label_noise: float = 0.0

    def __post_init__(self) -> None:
        for name, lowest in _LOWEST.items():
            if getattr(self, name) is None:
                continue
            value = float(getattr(self, name))  # NumPy's floats and fractions are not JSON.
            object.__setattr__(self, name, value)
            if not (lowest <= value < 1 or (name, value) == ("tau", 1)):
                top = "at most 1" if name == "tau" else "below 1"
                raise InputError(f"`{name}` must be at least {lowest:g} and {top}, not {value:g}")
        if self.protocol not in PROTOCOLS:
            raise InputError(f"`protocol` must be {' or '.join(PROTOCOLS)}, not {self.protocol!r}")
        object.__setattr__(self, "allow_negation", bool(self.allow_negation))
        object.__setattr__(self, "min_label_noise", noise := float(self.min_label_noise))
        if not 0 <= noise < 1 / 2:
            raise InputError(f"`min_label_noise` must be from 0 to below 0.5, not {noise:g}")
        if noise and self.protocol == "paper":
            raise InputError("the paper's protocol takes no label noise: use the default one")
        if (self.min_weight or 0) >= (whole := (1 - 2 * noise) ** 2):
            raise InputError(
                f"`min_weight` must be below {whole:g}, which is all the Fourier weight that is "
                f"left when a share {noise:g} of the labels is flipped"
            )

    @property
    def terms(self) -> Terms:
        return Terms(
            delta=self.delta,
            allow_negation=self.allow_negation,
            min_label_noise=self.min_label_noise,
        )

    def are_met_by(self, found: Certificate) -> bool:
        return found.regret_bound <= self.epsilon and found.weight_bound >= (self.min_weight or 0)

    @property
    def promised_tau(self) -> float:
        if self.tau is None:
            raise InputError(
                "the paper's protocol needs `tau`, a promise that no coefficient lies in (0, τ); "
                "the default protocol needs no promise"
            )
        return self.tau
