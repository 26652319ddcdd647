"""Learning from a trusted prover, and the predictors that it gives."""
