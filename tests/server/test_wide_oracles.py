import pytest
from aigverse import generators, io

from shared.errors import InputError
from shared.targets.loading import load_target
from tests.servers import running_prover
from verifier_client import Prover, as_counts


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("circuits")
    io.write_aiger(generators.ripple_carry_adder(16), folder / "adder.aig")
    io.write_verilog(generators.ripple_carry_multiplier(2), folder / "product.v")
    (folder / "one.cnf").write_text("p cnf 2 1\n1 2 0\n")
    return folder


@pytest.fixture(scope="module")
def prover(folder):
    with running_prover("--oracles", folder, "--backend", "fake_nairobi") as running:
        yield Prover(running.url)


def test_each_output_is_an_oracle(prover):
    widths = {oracle.name: oracle.n for oracle in prover.oracles()}
    assert (widths["one"], widths["adder#16"], widths["product#y3"]) == (2, 32, 4)
    assert "adder" not in widths


def test_an_output_is_served_as_its_file_gives_it(prover, folder):
    by_name = prover.sample("product.v#1", shots=50, seed=1)
    own = prover.sample(load_target(folder / "product.v#y1"), shots=50, seed=1)
    assert as_counts(by_name).rows.tolist() == as_counts(own).rows.tolist()


def test_a_fake_device_estimates_what_it_cannot_simulate(prover):
    with pytest.raises(InputError, match="1,000,000 on fake_nairobi"):
        prover.sample("one", shots=2_000_000)
    assert prover.estimate("one", shots=2_000_000).qubits == 3
