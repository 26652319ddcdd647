"""What the prover and the verifier agree on: bits, targets, noise and the wire format."""
