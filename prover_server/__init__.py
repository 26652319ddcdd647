"""The prover: an HTTP service that runs quantum jobs and returns their shots."""
