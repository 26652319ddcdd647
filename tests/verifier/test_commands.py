import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from tests import brute_force


def test_the_demo_accepts_the_honest_prover_only(qverify):
    run = qverify("demo")
    assert run.status == 0
    assert run.out.index("honest") < run.out.index("ACCEPTED") < run.out.index("REJECTED")


def test_drawn_examples_are_labelled_by_the_target(job):
    definition = json.loads(job.definition.read_text())
    header, *rows = csv.reader(job.examples.read_text().splitlines())
    assert (header, len(rows)) == ([*(f"x{index}" for index in range(64)), "y"], 1000)
    for *inputs, label in rows[:50]:
        assert brute_force.evaluate(definition, int("".join(inputs[::-1]), 2)) == int(label)


@pytest.mark.parametrize("name", ["examples.tsv", "examples.npy"])
def test_examples_are_written_as_their_name_says(name, qverify, job, tmp_path):
    path = tmp_path / name
    qverify("examples", "--target", job.definition, "--count", 1000, "--seed", 1, "--out", path)
    cells = np.load(path) if name.endswith("npy") else np.loadtxt(path, delimiter="\t", skiprows=1)
    assert (cells == np.loadtxt(job.examples, delimiter=",", skiprows=1)).all()


def test_plan_flags_what_is_past_a_limit(qverify):
    run = qverify("plan", "--n", 64, "--tau", "1/8")
    assert "377,461,461" in run.out
    assert "paper is past the limit of 10,000,000 shots" in run.out
    assert "tight is past" not in run.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--samples missing.json --examples {examples}", "missing.json"),
        ("--samples narrow.json --examples {examples}", "3 bits"),
        ("--samples narrow.json --target bad.json", "x0 to x2"),
        ("--samples narrow.json", "--examples"),
        ("--samples narrow.json --target and.json --protocol paper --tau 1", "is false"),
        ("--examples {examples}", "exactly one"),
        ("--prover nonsense --oracle f --examples {examples}", "must be a URL"),
        ("--prover http://127.0.0.1 --examples {examples}", "--oracle"),
        ("--samples narrow.json --examples {examples} --protocol paper", "--tau"),
        ("--samples narrow.json --examples {examples} --epsilon nan", "epsilon"),
        ("--samples narrow.json --examples {examples} --tau 1/0", "not a number"),
        ("--samples narrow.json --examples {examples} --report narrow.json", "overwrite"),
    ],
)
def test_bad_input_gets_one_message(flags, cause, qverify, job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "narrow.json").write_text('{"101": 5}')
    (tmp_path / "bad.json").write_text('{"n": 3, "expression": "x3"}')
    (tmp_path / "and.json").write_text('{"n": 3, "expression": "x0 & x1 & x2"}')
    run = qverify("verify", *flags.format(examples=job.examples).split(), "--json")
    assert (run.status, run.json["verdict"]) == (2, None)
    assert cause in run.json["reason"]
    assert run.err.count("\n") == 1


@pytest.mark.parametrize("verb", ["examples", "plan"])
def test_a_closed_pipe_is_no_failure(verb, job):
    command = [sys.executable, "-m", "verifier_client", verb, "--target", job.definition]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_verifying_saved_shots_imports_nothing_heavy(job, tmp_path):
    (tmp_path / "shots.json").write_text(json.dumps(job.reply))
    program = (
        "import sys; from verifier_client.cli.main import main; status = main(sys.argv[1:]); "
        "sys.exit(status or ' '.join({'qiskit', 'httpx', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    flags = ["verify", "--samples", tmp_path / "shots.json", "--examples", job.examples]
    run = subprocess.run([sys.executable, "-c", program, *flags], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
