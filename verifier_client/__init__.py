"""The verifier: a classical client that certifies what a quantum prover returns."""
