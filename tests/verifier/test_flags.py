"""A message names arguments in Python, and flags on the command line."""

import ast
import json
import re
from pathlib import Path

import pytest

from verifier_client import InputError, as_counts, parse_target, verify

ROOT = Path(__file__).parents[2]
# What only a command or a server's operator ever runs.
COMMANDS = re.compile(
    r"verifier_client/cli/|prover_server/(cli|serve|settings|export|oracles|private|health|api/"
    r"|jobs/recovery)"
)


def test_no_message_outside_a_command_names_a_flag():
    found = []
    for package in ("shared", "verifier_client", "prover_server"):
        for path in (ROOT / package).rglob("*.py"):
            if COMMANDS.match(path.relative_to(ROOT).as_posix()):
                continue
            nodes = list(ast.walk(ast.parse(path.read_text())))
            docstrings = [each.value for each in nodes if isinstance(each, ast.Expr)]
            for node in nodes:
                if isinstance(node, ast.Constant) and node not in docstrings:
                    prose = re.sub("`qverify [^`]*`", "", str(node.value))
                    found += [(path.name, flag) for flag in re.findall(r"--[a-z]{2}\S*", prose)]
    assert not found


@pytest.mark.parametrize(
    ("arguments", "flags", "named"),
    [
        ({"epsilon": 2}, ["--epsilon", 2], "epsilon"),
        ({"min_label_noise": 0.7}, ["--min-label-noise", 0.7], "min_label_noise"),
        ({"protocol": "paper"}, ["--protocol", "paper"], "tau"),
    ],
)
def test_an_error_names_what_its_reader_typed(arguments, flags, named, job, qverify, tmp_path):
    (samples := tmp_path / "reply.json").write_text(json.dumps(job.reply))
    run = qverify("verify", "--samples", samples, "--examples", job.examples, "--json", *flags)
    with pytest.raises(InputError, match=f"`{named}`") as raised:  # Even after a command.
        verify(samples, job.examples, **arguments)
    expected = str(raised.value).replace(f"`{named}`", "--" + named.replace("_", "-"))
    assert (run.json["reason"], run.err) == (expected, f"qverify: {expected}\n")


def test_a_flag_may_have_another_name(qverify, tmp_path):
    (counts := tmp_path / "counts.json").write_text('{"0x3": 5}')
    assert "with --bits" in qverify("rectify", counts).err
    with pytest.raises(InputError, match="with `num_bits`"):
        as_counts({"0x3": 5})


def test_a_verdicts_advice_has_flags_in_the_text_the_json_and_the_report(qverify, tmp_path):
    target = {"n": 12, "forms": [[0, 1, 4]], "table": "01"}
    counts = {"110010000000": 200}  # With qubit 0 leftmost.
    files = {"--samples": counts, "--target": target}
    command = ["verify", "--seed", 1]
    for flag, content in files.items():
        (path := tmp_path / f"{flag[2:]}.json").write_text(json.dumps(content))
        command += [flag, path]
    data = qverify(*command, "--json").json
    text = qverify(*command, "--report", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text()
    for message in (text, data["reason"], data["support"]["explanation"], page):
        assert "pass --bit-order q0-first." in message
    assert "pass `bit_order='q0-first'`." in verify(counts, parse_target(target), seed=1).reason
