import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from scipy.stats import chi2_contingency

from prover_server.backends.base import BackendError
from prover_server.backends.simulation.states import distributions
from prover_server.circuits.compiling import portable_circuit
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.errors import InputError
from shared.targets.expressions import parse_expression
from shared.targets.families import dense_target
from shared.targets.target import Target
from tests.backends.helpers import (
    backend,
    fit,
    histogram,
    possible_shots,
    sample,
    shot_probabilities,
    with_channels,
)


def random_table(num_forms, n, rng):
    forms = bits.to_ints(bits.random_rows(num_forms, n, rng))
    return Target.from_forms(n, forms, rng.integers(0, 2, 1 << num_forms, dtype=np.uint8))


@pytest.mark.parametrize("name", ["aer", "exact"])
def test_shots_follow_the_definition(name, rng):
    target = random_table(4, 6, rng)
    assert fit(sample(name, target, 50_000), shot_probabilities(target)) > 1e-3


def test_any_circuit_is_read_exactly(rng):
    circuit = QuantumCircuit(5, 4)
    for _ in range(12):
        one, other = rng.choice(5, 2, replace=False).tolist()
        circuit.u(*rng.uniform(0, 6, 3), one)
        circuit.cx(one, other)
    expected = np.zeros(16)
    expected[[0, 1, 2, 3, 8, 9, 10, 11]] = Statevector(circuit).probabilities([4, 0, 2])
    circuit.measure([2, 4, 0], [3, 0, 1])
    [found] = distributions([circuit])
    totals = np.bincount(found.outcomes[:, 0].astype(int), found.probabilities, 16)
    assert totals == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("family", "n"), [("addr", 1024), ("ip6", 65), ("tree5", 64)])
def test_wide_targets_give_all_of_their_spectrum_and_nothing_else(family, n, rng):
    target = dense_target(family, n, rng)
    assert set(bits.to_ints(sample("aer", target, 10_000))) == possible_shots(target)


@pytest.mark.parametrize(("num_forms", "n"), [(16, 17), (10, 64)])
def test_random_tables_run(num_forms, n, rng):
    target = random_table(num_forms, n, rng)
    assert set(bits.to_ints(sample("aer", target, 500))) <= possible_shots(target)


def test_depolarizing_flips_match_aers_own_channel(rng):
    target, shots = dense_target("maj3", 4, rng), 200_000
    simulator = AerSimulator(method="density_matrix", seed_simulator=5)
    counts = (
        simulator.run(with_channels(portable_circuit(target), 0.1), shots=shots)
        .result()
        .get_counts()
    )
    theirs = [counts.get(f"{outcome:05b}", 0) for outcome in range(32)]

    def agreement(noise):
        ours = histogram(sample("aer", target, shots, noise=noise), 5)
        return chi2_contingency([ours, theirs]).pvalue

    assert agreement("depolarizing:0.1") > 1e-3
    assert agreement("depolarizing:0.106") < 1e-6  # The test can tell a near miss.
    assert agreement("readout:0.095") < 1e-6


# The noiseless shots are 0000 and 1101, so bit 1 is always 0 and bit 3 is y.
@pytest.mark.parametrize("name", ["aer", "exact"])
@pytest.mark.parametrize(
    ("noise", "on_zeros", "on_ones"),
    [
        ("none", [0, 0, 0, 0], [0, 0, 0, 0]),
        ("readout:0.1", [0.1, 0.1, 0.1, 0], [0.1, 0.1, 0.1, 0]),
        ("depolarizing:0.2", [0.18] * 4, [0.18] * 4),
        ("per-bit:0.3,0.05", [0.3, 0.05, 0.3, 0], [0.3, 0.05, 0.3, 0]),
        ("asymmetric:0.02,0.2", [0.02, 0.02, 0.02, 0], [0.2, 0.02, 0.2, 0]),
        ("correlated:0.1", [0.1, 0.1, 0.1, 0], [0.1, 0.1, 0.1, 0]),
        ("burst:0.2,0.4", [0.08, 0.08, 0.08, 0], [0.08, 0.08, 0.08, 0]),
        ("readout:0.1+readout:0.1", [0.18, 0.18, 0.18, 0], [0.18, 0.18, 0.18, 0]),
    ],
)
def test_each_noise_setting_shows_its_rate(name, noise, on_zeros, on_ones):
    task = SamplingTask(parse_expression("x0 ^ x2", 3), 60_000, seed=3)
    clean, noisy = backend(name).run(task).outcomes[0], backend(name, noise).run(task)
    flips = bits.unpack(clean ^ noisy.outcomes[0], 4)
    assert flips[clean[:, 0] == 0].mean(axis=0) == pytest.approx(on_zeros, abs=0.01)
    assert flips[clean[:, 0] != 0].mean(axis=0) == pytest.approx(on_ones, abs=0.01)
    assert noisy.provenance.noise == noise
    if noise.startswith("correlated"):
        assert set(flips.sum(axis=1)) == {0, 3}


@pytest.mark.parametrize("name", ["aer", "exact", "fake_nairobi"])
def test_a_seed_repeats_its_shots_and_adjacent_seeds_share_none(name, rng):
    target = dense_target("ip4", 5, rng)
    first, again, other = (
        sample(name, target, 4_000, noise="readout:0.1", seed=seed)[:, 0] for seed in (7, 7, 8)
    )
    assert (first == again).all()
    chance = ((histogram(first[:, None], 6) / len(first)) ** 2).sum()
    for lag in -1, 0, 1, 2113:
        assert (first == np.roll(other, lag)).mean() < chance + 0.03


def test_memory_stays_near_the_size_of_the_shots(rng):
    target = dense_target("ip4", 64, rng)
    backend("aer").warm_up()
    tracemalloc.start()
    rows = sample("aer", target, 2_000_000, noise="depolarizing:0.02")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * rows.nbytes
    assert len(np.unique(rows[::1000, 0])) > 500  # No block of noise repeats another.


def test_a_spawned_worker_simulates_after_its_parent_has(rng):
    task = SamplingTask(dense_target("ip4", 40, rng), 100, seed=1)
    here = backend("aer").run(task)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        there = pool.apply_async(backend("aer").run, [task]).get(timeout=90)
    assert (here.outcomes[0] == there.outcomes[0]).all()


def test_making_and_admitting_leave_qiskit_unimported():
    script = """
import pickle, sys
from prover_server.backends.registry import make_backend
from prover_server.tasks.sampling import SamplingTask
from shared.noise import Noise
from shared.targets.loading import parse_target
task = SamplingTask(parse_target({"n": 2, "qasm": "qubit[3] q; ccx q[0], q[1], q[2];"}), 9, 0)
for name in "aer", "exact", "fake_fez", "ibm", "ibm_fez":
    pickle.loads(pickle.dumps(make_backend(name, noise=Noise()))).admit(task)
sys.exit(any(name.startswith("qiskit") for name in sys.modules))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_without_qiskit_a_backend_names_the_extra_and_exact_still_works(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_aer", None)
    with pytest.raises(InputError, match=r'pip install "\.\[prover\]"'):
        backend("aer")
    assert backend("exact").name == "exact"


def test_replies_say_how_the_shots_were_made():
    task = SamplingTask(parse_expression("x0", 2), 5, seed=0)
    real, drawn = (backend(name).run(task).provenance for name in ("aer", "exact"))
    assert (real.backend, real.noise, real.simulated) == ("aer", "none", True)
    assert (drawn.backend, drawn.simulated) == ("exact", True)
    assert "no circuit" in drawn.note
    assert "no circuit" not in real.note


def test_a_dishonest_backend_sends_its_strategys_shots_with_the_noise():
    task = SamplingTask(parse_expression("x0 ^ x5", 40), 2_000, seed=0)
    liar = pickle.loads(pickle.dumps(backend("aer", "readout:0.1", behaviour="zeros")))
    result = liar.run(task)
    assert bits.unpack(result.outcomes[0], 40).mean(axis=0) == pytest.approx(0.1, abs=0.03)
    assert "zeros" in result.provenance.note
    assert type(backend("aer", behaviour="honest")) is type(backend("aer"))


def test_a_failing_strategy_does_not_quote_the_oracle(monkeypatch):
    def leak(target, shots, rng):
        raise InputError(str(target.forms))

    monkeypatch.setattr("prover_server.backends.exact.load_strategy", lambda name: leak)
    with pytest.raises(BackendError, match=r"^the strategy 'leak' gave no valid shots$"):
        backend("exact", behaviour="leak").run(SamplingTask(parse_expression("x0", 2), 5, 0))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("qasm_simulator", {}, "unknown backend"),
        ("ibm_../jobs", {}, "unknown backend"),
        ("fake_atlantis", {}, "unknown fake device.*fake_fez"),
        ("aer", {"behaviour": "sly"}, "unknown strategy"),
        ("ibm", {"behaviour": "uniform"}, "runs no circuit"),
        ("ibm_fez", {"noise": "readout:0.1"}, "its own noise"),
        ("ibm", {"max_execution_seconds": 0}, "time cap"),
    ],
)
def test_bad_settings_fail_at_start_up(name, options, message):
    with pytest.raises(InputError, match=message):
        backend(name, **options)
