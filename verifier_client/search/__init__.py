"""The search: from noisy samples and some examples, propose a hypothesis. See docs/search.md."""

from verifier_client.search.rounds import propose

__all__ = ["propose"]
