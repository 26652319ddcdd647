"""Answers from the definitions, sharing no code with the product."""

import numpy as np
from scipy.linalg import hadamard


def spectrum(values):
    """ĝ(s) for every s, from g's value (or mean label) at every x."""
    return hadamard(len(values)) @ values / len(values)


def regret(values, parity):
    coefficients = spectrum(values)
    return (coefficients.max() - coefficients[parity]) / 2


def evaluate(definition, x):
    """f(x) for the forms-and-table kind of target file."""
    z = [sum(x >> index & 1 for index in form) % 2 for form in definition["forms"]]
    return int(definition["table"][sum(bit << j for j, bit in enumerate(z))])


def all_inputs(n):
    return np.arange(1 << n, dtype=np.uint64)[:, None]
