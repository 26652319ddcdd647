"""Certified robustness of quantum classifiers under rotation noise. See docs/robustness.md."""
