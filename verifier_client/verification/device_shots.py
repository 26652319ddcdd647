"""The shots that a device is likely to need, from the share of them that meet no error.

It is a rule of thumb from simulated devices, which `benchmarks.device_shots` tests. No verdict
rests on it.
"""

import math

from shared.targets.target import SMALL_TABLE_FORMS, Target
from verifier_client.verification import planning
from verifier_client.verification.requirements import Requirements

# The usual request allows for heavy noise. With no noise, this share of it is enough.
_NOISELESS_PART = 1 / 16
# Shots with errors still count, so the need grows much more slowly than 1 / the clean share.
_EXPONENT = 1 / 3
_FEWEST_SHOTS = 64  # About 32 samples; fewer seldom show that the device was not idle.
# No simulated run with a lower share of error-free shots was accepted.
LEAST_CLEAN_SHARE = 1e-7


def likely_shots(clean_share: float, needs: Requirements, target: Target | None) -> int | None:
    """Return shots of the quantum example, as a power of two, or None if there is too much noise.

    Only a target whose spectrum is known to be short can get fewer than `verify` asks for.
    """
    if clean_share < LEAST_CLEAN_SHARE:
        return None
    tau = planning.sizing_tau(target, needs) if target else needs.tau or 1 / 4
    is_short = target and len(target.forms) <= SMALL_TABLE_FORMS and target.tau >= tau
    usual = planning.shots_for(tau)
    shots = usual * _NOISELESS_PART / clean_share**_EXPONENT
    return 1 << math.ceil(math.log2(max(shots, _FEWEST_SHOTS if is_short else usual)))
