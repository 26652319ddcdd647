import json
from functools import reduce

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from tests.rectification.samples import dicke, distance, draw, frequencies, ring_qaoa, texts
from verifier_client import rectify
from verifier_client.readers.calibration import as_flip_rates
from verifier_client.rectification.channels import DenseChannel, SparseChannel

UP, DOWN = [0.01, 0.02, 0.03], [0.04, 0.05, 0.06]
MATRICES = [[[1 - a, b], [a, 1 - b]] for a, b in zip(UP, DOWN, strict=True)]


def rates(n, up, down):
    return {"flips_0_to_1": [up] * n, "flips_1_to_0": [down] * n}


@pytest.mark.parametrize("kind", [DenseChannel, SparseChannel])
def test_channels_equal_the_whole_matrix(kind, rng):
    flips, shots = rng.uniform(0.2, 0.4, (2, 7)), rng.uniform(1, 2, 128)
    matrix = reduce(np.kron, [np.array([[1 - a, a], [b, 1 - b]]) for a, b in flips.T[::-1]])
    channel = kind(bits.from_ints(range(128), 7), flips)
    channel.aim(np.arange(128), shots)
    counts = rng.uniform(1, 2, 128)
    expected = matrix @ (counts / (shots @ matrix))
    assert channel.backward(counts / channel.forward(shots)) == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("ideal", "shots", "limit"),
    [
        (ring_qaoa(8), 20_000, 0.06),
        (dicke(32, 1), 4000, 0.08),
        ({"0" * 6: 0.5, "1" * 6: 0.5}, 4000, 0.02),
        ({f"{x:04b}": 0.1 ** x.bit_count() / 1.1**4 for x in range(16)}, 8000, 0.02),
    ],
)
def test_known_rates_correct_broad_and_peaked_counts(ideal, shots, limit, rng):
    counts = draw(ideal, "asymmetric:0.03,0.08", shots, rng)
    result = rectify(counts, calibration=rates(counts.num_bits, 0.03, 0.08))
    assert distance(result.probabilities, ideal) < limit < distance(frequencies(counts), ideal) / 2
    assert min(result.probabilities.values()) > 0
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert (result.reading, result.caveat) == ("calibrated", None)


@pytest.mark.parametrize("n", [100, 1024])
def test_known_rates_find_peaks_that_were_never_seen(n, rng):
    ideal = dict.fromkeys(texts(bits.random_rows(4, n, rng), n), 0.25)
    result = rectify(draw(ideal, "readout:0.1", 600, rng), calibration=rates(n, 0.1, 0.1))
    assert result.probabilities == pytest.approx(ideal, abs=0.06)


def test_known_rates_find_the_unseen_strings_of_a_noisy_w_state(rng):
    ideal = dicke(32, 1)
    counts = draw(ideal, "readout:0.08", 500, rng)
    result = rectify(counts, calibration=rates(32, 0.08, 0.08))
    assert distance(result.probabilities, ideal) < distance(frequencies(counts), ideal) / 2


@pytest.mark.parametrize("n", [6, 40])
def test_rates_of_zero_change_nothing(n, rng):
    counts = draw({"0" * n: 1}, "readout:0.05", 500, rng)
    result = rectify(counts, calibration=rates(n, 0, 0))
    assert result.probabilities == pytest.approx(frequencies(counts), abs=1e-5)


@pytest.mark.parametrize(
    "document",
    [
        {"flips_0_to_1": UP, "flips_1_to_0": DOWN},
        {"timestamp": None, "backend": None, "shots": 10000, "cals": [*MATRICES, None]},
        MATRICES,
    ],
)
def test_reads_each_form_of_file(document, tmp_path):
    path = tmp_path / "rates.json"
    path.write_text(json.dumps(document), encoding="utf-8-sig")
    assert as_flip_rates(path, 3).tolist() == [UP, DOWN]
    for qubits in ([2, 0], {1: 0, 0: 2}):
        assert as_flip_rates(path, 2, qubits).tolist() == [[0.03, 0.01], [0.06, 0.04]]


def test_a_backend_gives_the_rates_of_the_qubits_that_a_circuit_measures():
    from qiskit import QuantumCircuit
    from qiskit.providers.fake_provider import GenericBackendV2
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    circuit = QuantumCircuit(5, 2)
    circuit.measure([1, 4], [1, 0])
    ibm, plain = FakeManilaV2(), GenericBackendV2(5, seed=1)
    assert as_flip_rates(ibm, 2, circuit).tolist() == [
        [ibm.properties().qubit_property(qubit, name)[0] for qubit in (4, 1)]
        for name in ("prob_meas1_prep0", "prob_meas0_prep1")
    ]
    errors = [plain.target["measure"][(qubit,)].error for qubit in (4, 1)]
    assert as_flip_rates(plain, 2, circuit).tolist() == [errors, errors]
    with pytest.raises(InputError, match="which qubits"):
        as_flip_rates(ibm, 5)


@pytest.mark.parametrize(
    ("calibration", "qubits", "message"),
    [
        (MATRICES, None, "say which were measured"),
        ([None, *MATRICES[:2]], None, "say which were measured"),
        (MATRICES, [0, 3], "no readout error for qubit 3"),
        (MATRICES, [0, -1], "qubit numbers"),
        (MATRICES, [0], "qubit numbers"),
        (np.transpose(MATRICES[:2], (0, 2, 1)), None, "columns each sum to 1"),
        (rates(2, 1.5, 2), None, "from 0 to 1"),
        (rates(2, float("nan"), 0.1), None, "from 0 to 1"),
        (rates(2, 0.98, 0.97), None, "fidelities"),
        ({"flips_0_to_1": [0.1], "flips_1_to_0": 0.1}, None, "one rate for each qubit"),
        ({"00": 5}, None, "a calibration is JSON"),
        (None, [0, 1], "needs a `calibration`"),
    ],
)
def test_refuses_a_calibration_that_is_unclear(calibration, qubits, message):
    with pytest.raises(InputError, match=message):
        rectify({"01": 5}, calibration=calibration, qubits=qubits)
