"""The search: from noisy samples and some examples, propose a hypothesis.

docs/search.md explains the method, and `rounds.py` is the place to start reading. The terms are:

- A *string* s names the parity χ_s(x) = (−1)^(s·x). A noiseless *sample* is a string, drawn with
  probability ĝ(s)², and a *heavy* string is one with a large coefficient ĝ(s).
- A *form* is a string whose parity the function is built on. The *span* of some strings is all of
  their XORs, and every string of the spectrum lies in the span of the forms.
- A *cell* is one joint value of some forms, which is one row of a truth table over them.
- The *residual* is the part of each example's label that a model does not explain.
- Evidence is a log-likelihood ratio in *nats*: t nats arise by chance with probability about e^−t.

The constants here affect only how often and how fast an answer is found, never its soundness. Those
marked empirical were set with benchmarks/samples.py and benchmarks/wide.py.
"""

from verifier_client.search.rounds import propose

__all__ = ["propose"]
