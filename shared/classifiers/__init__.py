"""Quantum classifiers, and the noise that they run under."""
