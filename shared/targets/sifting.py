"""Rudell's sifting: each input in turn moves to the layer where the diagram is smallest."""

import numpy as np

from shared.targets.diagram import Diagram, merge_pairs

# An input stops moving in one direction once the diagram is this much larger than its best.
_MAX_GROWTH = 1.2
# Work is counted in nodes swapped, and this is about two seconds.
_MAX_WORK = 15_000_000
_WORK_PER_SWAP = 300


def sift(diagram: Diagram) -> Diagram:
    """Return an equal diagram, sifted until it is narrow, stops shrinking or has cost too much."""
    work, before = 0, 2 * diagram.size
    while not diagram.is_narrow and diagram.size < before:
        before = diagram.size
        widest_first = np.argsort([-len(layer) for layer in diagram.layers], kind="stable")
        for index in [diagram.order[level] for level in widest_first]:
            start = diagram
            for step in -1, 1:
                moved, level = start, start.order.index(index)
                while (
                    0 <= level + step < len(moved.order) and moved.size < _MAX_GROWTH * diagram.size
                ):
                    work += _WORK_PER_SWAP + len(moved.layers[level])
                    if work > _MAX_WORK:
                        return diagram
                    moved = _swapped(moved, min(level, level + step))
                    level += step
                    diagram = moved if moved.size < diagram.size else diagram
    return diagram


def _swapped(diagram: Diagram, level: int) -> Diagram:
    """Exchange this layer's input with the next one's. No other layer changes."""
    order, layers = list(diagram.order), list(diagram.layers)
    order[level], order[level + 1] = order[level + 1], order[level]
    grandchildren = layers[level + 1][layers[level]]  # By node, first input, second input.
    layers[level + 1], nodes = merge_pairs(grandchildren[:, 0].ravel(), grandchildren[:, 1].ravel())
    layers[level] = nodes.reshape(-1, 2)
    return Diagram(tuple(order), tuple(layers))
