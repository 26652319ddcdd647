"""Many seeded runs of the real verifier, judged against the true regret."""
