"""Public runs on real devices, taken as samples of the parity of their ideal string."""

import json

import numpy as np

from shared import bits
from shared.targets.target import Target
from tests.search.cases import (
    uniform_samples,
)
from verifier_client.data import Examples
from verifier_client.verification.api import verify


def test_real_device_runs_give_their_parity_and_random_samples_do_not(public_data, rng):
    folder = public_data / "device-runs"
    paths = sorted([*folder.glob("qward_bv_BV*"), *folder.glob("helios_*")])
    assert len(paths) == 27
    for path in paths:
        run = json.loads(path.read_text())
        (ideal,) = run["ideal"]
        n, parity = len(ideal), int(ideal, 2)
        target = Target(n, (parity,), np.array([0, 1], np.uint8))
        examples = Examples.draw(target, 1000, rng).with_flipped_labels(0.1, rng)
        assert verify(run["counts"], examples).parity == bits.set_bits(parity), path.name
        control = uniform_samples(sum(run["counts"].values()), n, rng)
        assert not verify(control, examples), path.name
