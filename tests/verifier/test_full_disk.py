"""A limit on the size of files stands in for a full disk: the write really fails, part way."""

import resource
import subprocess
import sys

from tests.scripted_server import scripted_server


def run_with_room(size, *arguments, stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, "-B", "-m", "verifier_client", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )


def test_shots_that_cannot_be_saved_can_be_fetched_again(job, tmp_path):
    saved = tmp_path / "shots.json"
    saved.write_text("earlier shots")
    with scripted_server(lambda request: request.answer(200, job.reply)) as server:
        source = ["--prover", server.url, "--oracle", "f", "--examples", job.examples]
        run = run_with_room(100, "verify", *source, "--shots", 512, "--save", saved)
    assert run.returncode == 3
    assert "is full" in run.stderr
    assert "--resume" in run.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(saved, "earlier shots")]


def test_a_result_that_stdout_cannot_take_goes_to_stderr(job, tmp_path):
    with (tmp_path / "out").open("w") as out:
        planned = run_with_room(10, "plan", "--target", job.definition, stdout=out)
        drawn = run_with_room(10, "examples", "--target", job.definition, stdout=out)
    assert (planned.returncode, drawn.returncode) == (3, 3)
    assert "shots" in planned.stderr.lower()
    assert planned.stderr.count("is full") == drawn.stderr.count("is full") == 1
