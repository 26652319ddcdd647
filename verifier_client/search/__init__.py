"""The search: from noisy samples and some examples, propose a sparse polynomial."""

from verifier_client.search.rounds import propose

__all__ = ["propose"]
