"""Decision diagrams in layers: a function read one input at a time, with few states to remember."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shared import bits, matrix_product
from shared.bits import Bits, Ints
from shared.limits import MAX_DIAGRAM_AREA, MAX_DIAGRAM_WIDTH
from shared.matrix_product import Tensors
from shared.targets.netlist import FALSE, TRUE, Builder, Netlist


def merge_pairs(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Return the layer of the distinct pairs of children, and each pair's node in it."""
    pairs, nodes = np.unique(low << 32 | high, return_inverse=True)
    return np.column_stack(np.divmod(pairs, 1 << 32)), nodes


@dataclass(frozen=True, eq=False, repr=False)
class Diagram:
    """Start at node 0 of the first layer, and follow each input's value to the next layer.

    Attributes:
        order: Layer i reads input `order[i]`.
        layers: `layers[i][node, bit]` is a node of layer i + 1; the last layer gives the value.
    """

    order: tuple[int, ...]
    layers: tuple[Ints, ...]

    def __repr__(self) -> str:
        return f"Diagram({len(self.layers)} layers, width {self.width})"

    @classmethod
    def from_table(cls, table: Bits) -> Self:
        """Merge equal halves of a table of one input or more, from its lowest input upwards."""
        nodes, layers = table.astype(np.int64), []
        while len(nodes) > 1:
            layer, nodes = merge_pairs(nodes[0::2], nodes[1::2])
            layers.append(layer)
        return cls(tuple(reversed(range(len(layers)))), tuple(reversed(layers)))

    @property
    def width(self) -> int:
        return max(map(len, self.layers))

    @property
    def area(self) -> int:
        """The sum of the squared widths, which sets the memory and the time for a shot."""
        return sum(len(layer) ** 2 for layer in self.layers)

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.layers))

    @property
    def is_narrow(self) -> bool:
        return self.width <= MAX_DIAGRAM_WIDTH and self.area <= MAX_DIAGRAM_AREA

    def netlist(self) -> Netlist:
        builder = Builder()
        inputs = [builder.new_input() for _ in self.order]
        below = [FALSE, TRUE]
        for index, layer in zip(reversed(self.order), reversed(self.layers), strict=True):
            below = [builder.choose(inputs[index], below[a], below[b]) for a, b in layer.tolist()]
        return builder.netlist(below[0], inputs)

    @cached_property
    def fourier_state(self) -> Tensors:
        """The matrix product state whose amplitudes are the Fourier coefficients."""
        signs = matrix_product.from_transitions(self.layers, np.array([[1.0], [-1.0]]))
        return matrix_product.hadamard(signs)

    def coefficients(self, strings: Bits, *, as_integers: bool = False) -> NDArray[Any]:
        """Return ĥ(t) for each 0/1 row t, or with `as_integers` its exact multiple 2^r·ĥ(t)."""
        dtype, scale = (object, 1) if as_integers else (float, 0.5)
        results: NDArray[Any] = np.empty(len(strings), dtype)
        for block in bits.blocks(len(strings), self.width):
            signs = (1 - 2 * strings[block].T.astype(np.int64)).astype(dtype)
            values: NDArray[Any] = np.array([[1], [-1]], dtype)
            for index, layer in zip(reversed(self.order), reversed(self.layers), strict=True):
                values = scale * (values[layer[:, 0]] + signs[index] * values[layer[:, 1]])
            results[block] = values[0]
        return results
