"""What a certificate is about: states under rotations, features, or features under noise."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from shared.bits import Ints
from shared.classifiers.rotation import DEFAULT_ROTATION, NO_ROTATION, Rotation
from shared.errors import InputError
from verifier_client.readers.classifiers.problem import FeatureProblem, Problem
from verifier_client.robustness.certificates import (
    RadiusCertificate,
    certificate_from_counts,
    label_from_counts,
)
from verifier_client.robustness.shots import DEFAULT_ALPHA, require_between

NORMS = {"inf": math.inf, "2": 2.0}
_MAX_EFFORT = 1e4  # Hours for each input, so more is probably a slip.


@dataclass(frozen=True)
class Question:
    """Only features have a `norm`, one of `NORMS`. Only states have a `rotation`."""

    alpha: float
    rotation: Rotation | None = None
    norm: str | None = None
    sigma: float | None = None
    num_features: int = 1
    effort: float = 1.0

    @property
    def is_proven(self) -> bool:
        """Whether the radius comes from a proof on the model, which no counts can give."""
        return self.norm is not None and self.sigma is None

    def from_counts(self, counts: Ints) -> RadiusCertificate:
        if self.norm is None:
            return certificate_from_counts(counts, alpha=self.alpha)
        found = label_from_counts(counts, alpha=self.alpha)
        if self.sigma is None or found.label is None:
            return found
        # Φ⁻¹ of a smoothed probability moves by at most 1/σ for each unit of L2 distance (Cohen,
        # Rosenfeld and Kolter, 2019). That ball holds the L∞ ball that is √d times smaller.
        quantile = NormalDist().inv_cdf
        radius = (
            self.sigma * (quantile(found.top_probability) - quantile(found.rival_probability)) / 2
        )
        shrink = math.sqrt(self.num_features) if self.norm == "inf" else 1
        return replace(found, feature_radius=radius / shrink)


def ask(
    problem: Problem | None,
    *,
    rotation: Rotation | None,
    norm: str | float | None,
    effort: float,
    sigma: float | None = None,
    alpha: float = DEFAULT_ALPHA,
) -> Question:
    """Check that the settings suit the inputs. `problem` is None when there is no model."""
    require_between("alpha", alpha, 0, 1)
    require_between("effort", effort, 0, _MAX_EFFORT)
    if not (sigma is not None if problem is None else isinstance(problem, FeatureProblem)):
        if (sigma, norm) != (None, None):
            raise InputError("`sigma` and a norm go with a model's features, not with states")
        return Question(alpha, rotation or (DEFAULT_ROTATION if problem else None))
    if rotation not in (None, NO_ROTATION):
        raise InputError(
            "rotation noise acts on an input state, which a model with features does not have: "
            "use `sigma` for noise on the features, or put channels in the model"
        )
    if sigma is not None:
        require_between("sigma", sigma, 0, math.inf)
    name = ("inf" if sigma is None else "2") if norm is None else str(norm).removesuffix(".0")
    if name not in NORMS:
        raise InputError(f'the norm must be "inf" or 2, not {norm!r:.40}')
    if problem is None and name == "inf":
        raise InputError("an L∞ radius needs the number of features: give the model and features")
    num_features = 1 if problem is None else problem.inputs.shape[1]
    return Question(alpha, None, name, sigma, num_features, effort)
