"""Recover the heavy strings of noisy counts."""
