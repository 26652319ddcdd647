"""What the tests of feature radii share."""

import numpy as np
import pytest

from verifier_client.readers.classifiers.problem import load_problem

NORMS = pytest.mark.parametrize("norm", [np.inf, 2])
TWO_FEATURES = "input float a; input float b; qubit q; bit c; {} c = measure q;"


def evolution_of(circuit):
    return load_problem(circuit, np.zeros((1, circuit.num_parameters)), {}).evolution


def ball(rng, count, dimension, norm):
    """Points of the unit ball: half inside, and half on its surface or at its corners."""
    points = rng.normal(size=(count, dimension))
    points[::4] = np.sign(points[::4])
    points /= np.linalg.norm(points, norm, axis=1, keepdims=True)
    points[1::2] *= rng.uniform(size=(count // 2, 1)) ** (1 / dimension)
    return points
