"""Files are made by IBM's own encoders, and answers come from Qiskit."""

import base64
import json
import zlib
from collections import Counter

import numpy as np
import pytest
from ibm_quantum_schemas.common.tensor import CompressedTensorModel, TensorModel
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.primitives import StatevectorSampler
from qiskit.primitives.containers import BitArray, DataBin, PrimitiveResult, PubResult
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_ibm_runtime import RuntimeEncoder
from qiskit_ibm_runtime.decoders.executor.decoder import ExecutorResultDecoder
from qiskit_ibm_runtime.decoders.executor_sampler.post_processor_v0_1 import (
    sampler_v2_post_processor_v0_1,
)

from shared.errors import InputError
from tests.readers.plain import histogram
from verifier_client.readers import as_counts, ibm, read_counts


@pytest.fixture(scope="module")
def circuit():
    circuit = QuantumCircuit(
        QuantumRegister(10), ClassicalRegister(9, "x"), ClassicalRegister(1, "label")
    )
    circuit.h([0, 9])
    circuit.x([1, 8])
    circuit.measure(range(10), range(10))
    return circuit


def sample(*circuits):
    return StatevectorSampler(seed=1).run(circuits, shots=50).result()


def encoded(result):
    return json.dumps(result, cls=RuntimeEncoder)


def test_registers_are_joined_as_qiskit_joins_them(saved, circuit):
    result = sample(circuit)
    joined = result[0].join_data()
    for value in (saved(encoded(result)), saved(encoded(joined), "bits.json")):
        assert histogram(read_counts(value)) == joined.get_counts()
    for value in (result, result[0], result[0].data, joined, joined.get_counts()):
        assert histogram(as_counts(value)) == joined.get_counts()


def test_the_result_of_backend_run(circuit):
    result = BasicSimulator().run(circuit, shots=20, seed_simulator=1).result()
    expected = {key.replace(" ", ""): count for key, count in result.get_counts().items()}
    assert histogram(as_counts(result)) == expected


def test_a_circuit_and_a_register_can_be_chosen(saved, circuit):
    other = QuantumCircuit(2)
    other.measure_all()
    result = sample(other, circuit)
    path = saved(encoded(result), "job.json")
    assert histogram(read_counts(f"{path}#0")) == {"00": 50}
    assert histogram(read_counts(f"{path}#1.x")) == result[1].data.x.get_counts()
    for source, message in [
        (path, "2 circuits: choose one by adding #0"),
        (f"{path}#2", "its last is #1"),
        (f"{path}#1.meas", "no register 'meas', only \\['x', 'label'\\]"),
        (f"{saved('01')}#meas", "none by name"),
        (result, "2 circuits: choose one by its index"),
    ]:
        with pytest.raises(InputError, match=message):
            as_counts(source)


def test_sweeps_and_expectation_values_are_refused(saved):
    sweep = BitArray(np.zeros((3, 10, 1), np.uint8), 4)
    for value in (sweep, saved(encoded(sweep))):
        with pytest.raises(InputError, match="different circuits"):
            as_counts(value)
    estimates = PrimitiveResult([PubResult(DataBin(evs=np.array(0.5)))])
    with pytest.raises(InputError, match="no measured bits"):
        read_counts(saved(encoded(estimates)))


def executor_result(arrays, *, twirling, version="v2.0"):
    model = CompressedTensorModel if version == "v2.0" else TensorModel
    results = {name: model.from_numpy(array).model_dump() for name, array in arrays.items()}
    settings = {"twirling": twirling, "meas_type": "classified", "shots": 12, "options": {}}
    return {
        "schema_version": version,
        "data": [{"results": results, "metadata": {}}],
        "metadata": {"chunk_timing": []},
        "passthrough_data": {"post_processor": settings},
    }


@pytest.mark.parametrize("version", ["v1.1", "v2.0"])
@pytest.mark.parametrize("twirling", [False, True])
def test_the_current_samplers_result_is_read_as_its_client_reads_it(saved, rng, twirling, version):
    shots = (3, 4) if twirling else (12,)
    widths = {"x": 67, "label": 1} | ({"measurement_flips.x": 67} if twirling else {})
    arrays = {name: rng.random((*shots, width)) < 0.5 for name, width in widths.items()}
    text = json.dumps(executor_result(arrays, twirling=twirling, version=version))
    pub = sampler_v2_post_processor_v0_1(ExecutorResultDecoder.decode(text))[0]
    assert histogram(read_counts(saved(text))) == Counter(pub.join_data().get_bitstrings())


def test_decompression_is_bounded(saved, monkeypatch):
    monkeypatch.setattr(ibm, "MAX_REPLY_BYTES", 1000)
    bomb = base64.b64encode(zlib.compress(bytes(10**6))).decode()
    legacy = json.loads(encoded(BitArray.from_samples(["01"])))
    legacy["__value__"]["array"]["__value__"] = bomb
    current = executor_result({"c": np.zeros((4, 2), bool)}, twirling=False)
    current["data"][0]["results"]["c"]["data"] = bomb
    for document in (legacy, current):
        with pytest.raises(InputError, match="unpacks to more than"):
            read_counts(saved(json.dumps(document)))
