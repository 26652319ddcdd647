"""Campaigns: many seeded runs of the real verifier, each judged against the true best answer.

A *cell* is one combination of settings, such as a target, a strategy and a noise.
"""
