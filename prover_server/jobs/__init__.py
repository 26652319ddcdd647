"""Durable jobs: their records, their queue, and the running of each."""
