"""What a device's flip rates look like, and so which qubits vary too much for noise to be why.

On the log-odds scale, the ordinary qubits' rates in one direction are normal about the device's
level. The two directions have similar levels, and a high level is unusual. A qubit that the ideal
strings differ in seems to flip at any rate above the level. All of it is summed over a grid.
"""

import numpy as np

from shared.bits import Floats

_LOG_ODDS = np.arange(-10, 3, 0.125)
_RATES = 1 / (1 + np.exp(-_LOG_ODDS))
_LEVELS = np.arange(-9, 0.01, 0.25)
_SPREADS = np.array([0.15, 0.3, 0.5, 0.8])
_SPREAD_COSTS = np.arange(4).reshape(-1, 1, 1)  # Nats.
_VARYING_SHARES = np.array([0.02, 0.1, 0.3, 0.6, 0.9]).reshape(-1, 1, 1, 1, 1)
_USUAL_ASYMMETRY = 0.5  # 1→0 is the commoner flip.
_ASYMMETRY_SPREAD = 0.8  # With light tails, or varying qubits could pass for a high 1→0 level.
_HIGH_LEVEL = -2.0  # 12%.
_HIGH_LEVEL_SPREAD = 0.4
_TINY = 1e-30


def chances_of_varying(wrong: Floats, trials: Floats) -> Floats:
    """Return the chance that each qubit differs between ideal strings.

    `wrong[b, i]` of the `trials[b, i]` shots that should have b at qubit i do not.
    """
    logs = wrong[..., None] * np.log(_RATES) + (trials - wrong)[..., None] * np.log1p(-_RATES)
    likelihoods = np.exp((logs - logs.max(axis=2, keepdims=True)).clip(-60))
    offsets = _LOG_ODDS[:, None] - _LEVELS
    above = _averaged(likelihoods, (offsets > 0) * np.sqrt(_RATES * (1 - _RATES))[:, None])
    bells = (np.exp(-((offsets / spread) ** 2).clip(max=200) / 2) for spread in _SPREADS)
    ordinary = np.stack([_averaged(likelihoods, bell) for bell in bells])
    # The axes are: share of the qubits that vary, spread, direction, qubit and level.
    varying = _VARYING_SHARES * above
    either = (1 - _VARYING_SHARES) * ordinary + varying + _TINY
    evidence = np.log(either).sum(axis=3)
    by_level = np.logaddexp.reduce(evidence)
    joint = by_level[:, 0, :, None] + by_level[:, 1, None, :] + _log_prior()
    joint = np.exp(joint - np.logaddexp.reduce(joint, axis=None))
    posterior = np.stack([joint.sum(axis=2), joint.sum(axis=1)], 1) * np.exp(evidence - by_level)
    chances = np.einsum("vsbl,vsbil->bi", posterior, varying / either)
    return np.asarray((chances * (wrong >= 1)).max(axis=0))


def _averaged(likelihoods: Floats, priors: Floats) -> Floats:
    """Average over the rates, under one prior for each level."""
    averages: Floats = likelihoods @ (priors / priors.sum(axis=0))
    return averages


def _log_prior() -> Floats:
    """Of each spread, 0→1 level and 1→0 level."""
    asymmetry = (_LEVELS - _LEVELS[:, None] - _USUAL_ASYMMETRY) / _ASYMMETRY_SPREAD
    high = ((_LEVELS - _HIGH_LEVEL).clip(0) / _HIGH_LEVEL_SPREAD) ** 2
    logs: Floats = -(asymmetry**4 + (high[:, None] + high) / 2) / 2 - _SPREAD_COSTS
    return logs
