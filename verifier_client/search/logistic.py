"""Ridge logistic regression, with stepwise selection of its features. Losses are in nats."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shared.bits import Floats
from verifier_client.search.signs import Matrix

# A Gaussian prior of deviation 7 on each weight: log-odds of 7 are one error in a thousand.
_RIDGE = 1 / 7**2
# Newton's method stops when a step promises less than this, far below any feature's penalty.
_TOLERANCE = 0.1
# Larger margins change nothing in single precision, and their denormal numbers are slow.
_LARGEST_MARGIN = 30
# A forward pass stops at this share of its first net gain. Weaker candidates were proposed while
# the stronger ones were still unexplained, and the next pass will have better ones.
_LEAST_GAIN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Fit:
    features: Matrix
    """Each feature's value times the example's ±1 label, shape (features, examples)."""
    weights: Floats

    @cached_property
    def margins(self) -> Matrix:
        """The log-odds that the model gives to each example's own label."""
        margins: Matrix = self.weights.astype(np.float32) @ self.features
        return margins.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN)

    @cached_property
    def error_chances(self) -> Matrix:
        """The chance that the model gives to the other label."""
        error_chances: Matrix = 1 / (1 + np.exp(self.margins))
        return error_chances

    @cached_property
    def curvatures(self) -> Matrix:
        return self.error_chances * (1 - self.error_chances)

    @cached_property
    def loss(self) -> float:
        data = np.log1p(np.exp(-self.margins)).sum(dtype=float)
        return float(data + _RIDGE * self.weights @ self.weights / 2)

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the loss's Hessian."""
        return np.linalg.inv(self._hessian(self.features)).astype(float)

    def optimised(self) -> Self:
        """Run Newton's method, halving any step that overshoots."""
        fit = self
        while True:
            descent = fit.features @ fit.error_chances - _RIDGE * fit.weights
            step = fit.covariance @ descent
            while True:
                if not step @ descent > 2 * _TOLERANCE:
                    return fit
                moved = type(self)(self.features, fit.weights + step)
                if moved.loss < fit.loss:
                    break
                step /= 2
            fit = moved

    def forward(self, candidates: Matrix, penalties: Floats) -> tuple[list[int], Self]:
        """Add candidates while the best one's score test, given the others, exceeds its penalty."""
        shared = (candidates * self.curvatures) @ self.features.T
        hessian = self._hessian(candidates) - shared @ self.covariance @ shared.T
        descent = candidates @ self.error_chances - shared @ self.covariance @ (
            self.features @ self.error_chances - _RIDGE * self.weights
        )
        chosen: list[int] = []
        least = 0.0
        while True:
            net_gains = descent**2 / (2 * hessian.diagonal().clip(_RIDGE)) - penalties
            net_gains[chosen] = 0
            best = int(net_gains.argmax())
            if net_gains[best] <= least:
                break
            least = max(least, _LEAST_GAIN_SHARE * net_gains[best])
            chosen.append(best)
            overlaps = hessian[best] / max(hessian[best, best], _RIDGE)
            descent = descent - overlaps * descent[best]
            hessian -= np.outer(overlaps, hessian[best])
        if not chosen:
            return chosen, self
        features = np.concatenate([self.features, candidates[chosen]])
        return chosen, type(self)(features, np.pad(self.weights, (0, len(chosen)))).optimised()

    def backward(self, penalties: Floats) -> tuple[list[int], Self]:
        """Drop the features that gain less than their penalties, and return those that stay.

        Wald's test picks those to try. It understates a feature that separates the examples (the
        Hauck-Donner effect), so the loss itself decides.
        """
        fit, covariance = self, self.covariance.copy()
        kept, untested = list(range(len(penalties))), np.ones(len(penalties), bool)
        while untested.any():
            net_gains = fit.weights**2 / (2 * covariance.diagonal().clip(1e-12)) - penalties
            worst = int(np.where(untested, net_gains, np.inf).argmin())
            if net_gains[worst] > 0:
                break
            untested[worst] = False
            overlaps = covariance[worst] / covariance[worst, worst]
            without = type(self)(self.features, fit.weights - overlaps * fit.weights[worst])
            if without.loss < fit.loss + penalties[worst]:
                fit = without
                covariance -= np.outer(overlaps, covariance[worst])
                kept.remove(worst)
        if fit is self:
            return kept, self
        return kept, type(self)(self.features[kept], fit.weights[kept]).optimised()

    def _hessian(self, features: Matrix) -> Floats:
        scaled = features * np.sqrt(self.curvatures)
        return scaled @ scaled.T + _RIDGE * np.eye(len(features))
