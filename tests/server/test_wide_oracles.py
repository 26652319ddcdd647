import pytest
from aigverse import generators, io

from shared.errors import InputError
from shared.targets.loading import load_target
from tests.servers import running_prover
from verifier_client import Prover


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("circuits")
    io.write_aiger(generators.ripple_carry_adder(16), folder / "adder.aig")
    io.write_verilog(generators.ripple_carry_multiplier(16), folder / "product.v")
    (folder / "one.cnf").write_text("p cnf 2 1\n1 2 0\n")
    return folder


@pytest.fixture(scope="module")
def prover(folder):
    with running_prover("--oracles", folder, "--backend", "fake_fez") as running:
        yield Prover(running.url)


def test_each_output_is_an_oracle(prover):
    widths = {oracle.name: oracle.n for oracle in prover.oracles()}
    assert (widths["one"], widths["adder#16"], widths["product#y31"]) == (2, 32, 32)
    assert "adder" not in widths


def test_a_fake_device_estimates_what_it_cannot_simulate(prover, folder):
    with pytest.raises(InputError, match="fake_fez cannot simulate"):
        prover.sample("adder#16", shots=100)
    by_name = prover.estimate("adder.aig#16", shots=100)
    assert by_name == prover.estimate(load_target(folder / "adder.aig#16"), shots=100)
    assert by_name.qubits >= 33
