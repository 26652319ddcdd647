"""The stand-in's devices, which are Qiskit's snapshots, and the jobs that run on them."""

import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.fake import load_device
from prover_server.backends.simulation.device_noise import run_on_device
from shared import bits

# Name: (qubits, jobs in the queue).
DEVICES = {"ibm_torino": (133, 40), "ibm_guadalupe": (16, 2), "ibm_fez": (156, 9)}
NIGHTHAWK = {"ibm_miami": (120, 0)}  # It rests 16 times as long between shots.


@dataclass
class Job:
    id: str
    request: dict = field(repr=False)
    cancelled: bool = False
    ended: bool = False
    deleted: bool = False

    @property
    def tags(self):
        return self.request.get("tags", [])

    def program(self):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[self.request["params"]["schema_version"]]
        return converter.decoder(converter.model.model_validate(self.request["params"]))[0]

    @cached_property
    def seconds_needed(self):
        program, device = self.program(), snapshot(self.request["backend"])
        rest = describe(self.request["backend"], "configuration")["default_rep_delay"] / 1e6
        durations = [item.circuit.estimate_duration(device.target) for item in program.items]
        return 2 + program.shots * sum(rest + duration for duration in durations)

    @property
    def seconds_billed(self):
        return 0 if self.cancelled else min(self.seconds_needed, self.request["cost"])


@cache
def describe(device, part):
    fake = snapshot(device)
    file = {"configuration": fake.conf_filename, "properties": fake.props_filename}[part]
    return json.loads(Path(fake.dirname, file).read_bytes()) | {"backend_name": device}


def snapshot(device):
    return load_device(device.replace("ibm_", "fake_"))


def run(job, *, lost_shots):
    program, rng = job.program(), np.random.default_rng(list(job.id.encode()))
    circuits = [item.circuit for item in program.items]
    validate_isa_circuits(circuits, snapshot(job.request["backend"]).target)
    data = []
    for circuit in circuits:
        values = bits.unpack(
            run_on_device(circuit, None, program.shots - lost_shots, rng), circuit.num_clbits
        )
        tensor = CompressedTensorModel.from_numpy(values.astype(bool)).model_dump(mode="json")
        data.append({"results": {circuit.cregs[0].name: tensor}, "metadata": {}})
    sent = job.request["params"]["quantum_program"]
    echoed = {key: sent[key] for key in ("passthrough_data", "semantic_role")}
    return {"schema_version": "v2.0", "data": data, "metadata": {"chunk_timing": []}, **echoed}
