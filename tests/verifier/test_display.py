"""Results in Jupyter, in a `repr` and as DataFrames."""

import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from prover_server import LocalProver
from shared import bits
from shared.display import Listing
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.text import parity_name, variable_lines, variable_list
from shared.wire import bodies
from verifier_client import (
    Prover,
    as_counts,
    as_examples,
    certify_counts,
    certify_exact,
    learn,
    rectify,
    verify,
)
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial

MARKUP = '<img src=x onerror="alert(1)">\u202e'
ONE_QUBIT = 'OPENQASM 3; include "stdgates.inc"; qubit q; bit c; c = measure q;'


class Shown(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.words = [], []
        self.html = result._repr_html_()
        self.feed(self.html)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1:] != ["style"]:
            self.words.append(data)


@pytest.fixture(scope="module")
def results():
    """One of each kind, each far too large to show whole. A prover's words are hostile."""
    rng = np.random.default_rng(3)
    target = dense_target("maj3", 200, rng)
    examples = Examples.draw(target, 1000, rng)
    shots = bodies.encode_shots(exact_shots(target, 256, rng), 201)
    reply = bodies.SamplesReply(**shots, backend=MARKUP + "x" * 10**5)
    verdict, learned = verify(reply, examples), learn(reply, examples)
    counts = Counts.from_rows(bits.random_rows(5000, 1000, rng), 1000)
    rectified = rectify(as_counts(reply), observables=["Z0Z1"])
    certified = certify_counts(rng.multinomial(100, [0.8, 0.2], 1000), rotation=None)
    exact = certify_exact(ONE_QUBIT, [[0.6, 0.8]] * 30, labels=[1] * 30)
    job = bodies.JobStatus(
        job_id=MARKUP, kind="samples", state="done", backend="aer", shots=1, created_at="now"
    )
    return {
        "verdict": verdict,
        "rejection": verify({"0" * 200: 64}, examples, effort=0),
        "support": verdict.support,
        "audit": verdict.audit,
        "shares": verdict.audit.strings,
        "requirements": verdict.requirements,
        "hypothesis": verdict.hypothesis,
        "learned": learned,
        "predictor": learned.predictor,
        "polynomial": Polynomial(1000, counts.rows, rng.normal(size=5000)),
        "empty": Polynomial(1000, counts.rows[:0], np.zeros(0)),
        "target": target,
        "wide target": dense_target("maj21", 64, rng),
        "counts": counts,
        "counts of a reply": as_counts(reply),
        "examples": examples,
        "rectified": rectified,
        "strings": rectified.strings,
        "noise": rectified.noise,
        "expectation": rectified.observables[0],
        "certified": certified,
        "certificates": certified.results,
        "exact": exact,
        "certificate": exact.results[0],
        "witness": exact.results[0].trace_witness,
        "reply": reply,
        "estimate": LocalProver("exact").estimate(target, shots=10),
        "jobs": Listing([job] * 1000),
        "no jobs": Listing(),
        "local": LocalProver("exact"),
        "prover": Prover("http://127.0.0.1:8000", token="s3cret"),
    }


def test_every_result_is_small_and_shows_no_markup_or_token(results):
    for name, result in results.items():
        shown = Shown(result)
        assert len(repr(result)) < 600, name
        assert 10 < len(shown.text) < 3000, name
        assert len(shown.html) < 20_000, name
        assert not {"img", "script"} & set(shown.tags), name
        assert not any(word in shown.html + repr(result) for word in ("s3cret", "\u202e")), name


def test_foreign_text_is_shown_as_it_was_written(results):
    certificate = replace(results["certificate"], label=MARKUP)
    labelled = replace(results["exact"], results=[certificate], labels=[MARKUP])
    for result in (results["verdict"], results["reply"], results["jobs"], certificate, labelled):
        shown = Shown(result)
        assert MARKUP[:-1] + r"\u202e" in shown.text
        assert "img" not in shown.tags
        assert "mathjax_ignore" in shown.html


def test_a_verdict_gives_its_whole_answer_in_short_lines(results):
    verdict = results["verdict"]
    listing = f"The parity's {len(verdict.parity)} variables: {variable_list(verdict.parity)}."
    assert listing in Shown(verdict).text
    assert listing in " ".join(str(verdict).split())
    assert "Accepted" in Shown(verdict).text
    assert "Rejected" in Shown(results["rejection"]).text


def test_an_argument_in_a_sentence_is_set_as_code(results):
    assert "use <code>verify</code>" in Shown(results["learned"]).html


def test_a_long_parity_is_named_briefly_and_listed_in_runs():
    variables = [*range(25), 30, 31, 32, 40, 63]
    assert parity_name(variables) == "x0 ⊕ x1 ⊕ x2 ⊕ … ⊕ x63 (30 variables)"
    assert variable_lines(variables) == [
        "The parity's 30 variables: x0–x24, x30, x31, x32, x40, x63."
    ]
    assert (parity_name([1, 4], negated=True), variable_lines([1, 4])) == ("1 ⊕ x1 ⊕ x4", [])


def test_a_cut_table_says_so_and_a_radius_is_rounded_down(results):
    assert "The first 10 of 5,000 rows" in Shown(results["counts"]).text
    assert "0.199" in Shown(replace(results["certificate"], trace_radius=0.199999)).text


def test_dataframes_hold_every_row_unrounded(results):
    counts, examples = results["counts"], results["examples"]
    again = as_counts(counts.to_dataframe())
    assert np.array_equal(again.rows, counts.rows)
    assert np.array_equal(again.counts, counts.counts)
    again = as_examples(examples.to_dataframe())
    assert np.array_equal(again.inputs, examples.inputs)
    assert np.array_equal(again.labels, examples.labels)

    terms = results["verdict"].to_dataframe()
    expected = results["verdict"].to_json()["spectrum"]
    assert terms[["bits", "coefficient"]].to_dict("records") == expected
    assert results["verdict"].parity in terms.parity.tolist()
    assert results["rejection"].to_dataframe().empty

    radii = [each.trace_radius or 0 for each in results["certified"].results]
    assert results["certified"].to_dataframe().trace_radius.fillna(0).tolist() == radii
    assert results["exact"].to_dataframe().true_label.tolist() == [1] * 30
    weights = [each.weight for each in results["rectified"].strings]
    assert results["rectified"].to_dataframe().weight.tolist() == weights
    assert results["jobs"].to_dataframe().job_id.tolist() == [MARKUP] * 1000


def test_nothing_that_draws_is_loaded_until_a_display():
    program = (
        "import sys; from verifier_client import Prover, certify, rectify, verify;"
        "assert not {'jinja2', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
