"""The verifier's side of the HTTP API, which treats the prover as hostile."""
