"""Certified robustness of quantum classifiers. See docs/robustness.md."""
