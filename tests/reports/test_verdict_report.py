import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import draw_samples
from shared.targets.families import dense_target
from shared.text import parity_name, variable_list
from shared.wire.bodies import SamplesReply, encode_shots
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.reports import write_verdict_report
from verifier_client.reports.charts import chart, inline_svg, literal, save_chart
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import Verdict

HOSTILE = '</dd><script>alert("x")</script><img src=x onerror=alert(1)> {{ 7*7 }} $\\frac$'


class Page(HTMLParser):
    """What a browser would make of the page."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.pieces = html, [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.fixture
def report(tmp_path):
    def write(verdict):
        write_verdict_report(tmp_path / "run.html", verdict)
        return Page((tmp_path / "run.html").read_text(encoding="utf-8"))

    return write


def noisy_samples(strings, coefficients, n, noise, rng):
    clean = draw_samples(strings, coefficients, 2000, rng)
    return Counts.from_rows(Noise.parse(noise).apply(clean, n, rng, with_y=False), n)


@pytest.fixture(scope="module")
def accepted():
    rng = np.random.default_rng(3)
    target = dense_target("maj3", 12, rng)
    samples = noisy_samples(*target.spectrum, 12, "per-bit:" + "0.01," * 11 + "0.2", rng)
    return verify(samples, Examples.draw(target, 2000, rng))


def test_an_acceptance_shows_the_answer_the_spectrum_and_the_worst_qubit(report, accepted):
    page = report(accepted)
    assert "✓ Accepted" in page.text
    assert " ⊕ ".join(f"x{index}" for index in accepted.parity) in page.text
    assert float(re.search(r"Regret ≤ (\S+)", page.text)[1]) >= accepted.regret_bound
    assert float(re.search(r"weight ≥ (\S+)", page.text)[1]) <= accepted.weight_bound
    answer = bits.to_text(sum(1 << index for index in accepted.parity), 12)
    assert f"{answer} answer +0.5000 25.00%" in page.text
    assert "on qubit 11." in page.text


def test_the_page_needs_nothing_else(report, accepted):
    page = report(accepted)
    assert page.tags.count("svg") == 3
    assert not {"script", "link", "img", "iframe", "image", "a"} & set(page.tags)
    assert not re.search(r"https?:|@import|url\((?!#)", page.html)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(set(ids)) == len(ids)
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', page.html)) <= set(ids)


def test_a_rejection_describes_the_samples_and_certifies_nothing(report, accepted):
    page = report(replace(accepted, parity=None, reason="the weight is too low."))
    top = accepted.samples.counts.argmax()
    string = bits.to_text(bits.to_ints(accepted.samples.rows)[top], 12)
    assert "The weight is too low." in page.text
    assert f"Share {string} {accepted.samples.counts[top]} " in page.text
    assert "Certified strings" not in page.text
    assert "The best parity found, which is not proven best: x" in page.text


@pytest.mark.parametrize("num_samples", [None, 0, 1])
def test_a_rejection_with_hardly_any_samples(report, rng, num_samples):
    rows = bits.random_rows(num_samples or 0, 1, rng)
    samples = None if num_samples is None else Counts.from_rows(rows, 1)
    page = report(Verdict(requirements=Requirements(), n=1, reason="no.", samples=samples))
    assert "✕ Rejected" in page.text
    assert page.tags.count("svg") == (num_samples or 0)


def test_the_papers_protocol_states_its_promise(report, rng):
    target = dense_target("parity", 6, rng)
    samples = noisy_samples(*target.spectrum, 6, "none", rng)
    page = report(verify(samples, target, protocol="paper", tau=1, seed=1))
    assert "✓ Accepted" in page.text
    assert "1, taken on trust" in page.text


def test_the_widest_spectrum_gives_a_small_page(report, accepted, rng):
    spectrum = Polynomial(1024, bits.random_rows(256, 1024, rng), np.full(256, 1 / 16))
    samples = noisy_samples(spectrum.strings, spectrum.coefficients, 1024, "readout:0.02", rng)
    parity = bits.set_bits(bits.to_ints(spectrum.strings[:1])[0])
    page = report(
        replace(
            accepted,
            n=1024,
            spectrum=spectrum,
            hypothesis=None,
            known_spectrum=None,
            samples=samples,
            parity=parity,
        )
    )
    assert "32 of 256" in page.text
    assert f"The parity's {len(parity)} variables: {variable_list(parity)}." in page.text
    assert len(page.html) < 400_000


def test_a_misreading_leads_the_page_and_names_no_parity(report, rng):
    target = dense_target("maj3", 20, rng)
    page = report(
        verify(noisy_samples(*target.spectrum, 20, "none", rng).reversed(), target, effort=0.2)
    )
    assert "bits seem to be reversed" in page.text
    assert "bit_order='q0-first'" in page.text
    assert "⊕" not in page.text


@pytest.mark.parametrize(
    ("family", "n", "words"),
    [
        ("sparse-maj21", 24, "Unlisted strings look like flips"),
        ("ip4", 4, "No flip rates can be fitted"),
        ("sparse-ip22", 30, "No flip rates can be fitted"),
    ],
)
def test_no_flip_rates_are_drawn_where_none_can_be_fitted(report, family, n, words, rng):
    target = dense_target(family, n, rng)
    page = report(verify(Counts.from_rows(target.draw_samples(512, rng), n), target, effort=0.2))
    assert "✓ Accepted" in page.text
    assert words in page.text
    assert "Flip rates by qubit" not in page.text


def test_a_negated_answer_is_shown_negated(report, rng):
    samples = Counts.from_rows(bits.from_ints([0b101] * 50, 3), 3)
    verdict = verify(samples, {"n": 3, "expression": "1 ^ x0 ^ x2"}, allow_negation=True)
    page = report(verdict)
    assert parity_name([0, 2], negated=True) in page.text
    assert "error 0.0%" in page.text


def test_foreign_text_stays_text(report, accepted):
    provenance = {"backend": HOSTILE, "<b>": "\x1b[2J\u202e\ud800", "noise": "x" * 10**6}
    page = report(replace(accepted, parity=None, reason=HOSTILE, provenance=provenance))
    assert page.text.count(HOSTILE) == 2
    assert r"<b> \x1b[2J\u202e\ud800" in page.text
    assert not {"script", "img", "b"} & set(page.tags)
    assert len(page.html) < 200_000


def test_foreign_text_in_a_chart_stays_text():
    label = '</text><script>$\\frac$ id="a"'
    with chart() as figure:
        figure.subplots().set_title(literal(label))
    page = Page(inline_svg(figure, HOSTILE))
    assert label in page.text
    assert ("aria-label", HOSTILE) in page.attributes
    assert "script" not in page.tags


def test_a_chart_is_saved_in_the_format_of_its_suffix(tmp_path):
    with chart() as figure:
        figure.subplots().plot([0, 1])
    save_chart(figure, tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="must end in"):
        save_chart(figure, tmp_path / "chart.txt")


def test_the_command_reports_a_saved_replys_job(qverify, tmp_path):
    saved, page = tmp_path / "reply.json", tmp_path / "run.html"
    target = tmp_path / "target.json"
    target.write_text('{"n": 3, "expression": "x0 ^ x2"}')
    shots = encode_shots(bits.from_ints([0b1101] * 20, 4), 4)
    saved.write_text(SamplesReply(**shots, job_id="job-7").model_dump_json())
    assert qverify("verify", "--samples", saved, "--target", target, "--report", page).status == 0
    assert "Job job-7" in Page(page.read_text(encoding="utf-8")).text
