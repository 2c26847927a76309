"""Linear least squares on a chain, in which each equation ties a node only to the next.

Neighbouring links are merged in pairs, and QR removes the node between them, so the work is linear
in their number: Wright, "Stable parallel algorithms for two-point boundary value problems" (1992).
"""

from typing import NamedTuple

import numpy as np

from chaoskit.engine.solver import Floats


class Reduced(NamedTuple):
    """A chain's problem without its nodes, in the unknowns that all links share."""

    matrix: Floats
    """[equation, shared]: for any shared values z, the least sum of squares is |matrix z|²."""
    response: Floats
    """[node, state, shared]: the nodes that reach it are response z."""


def triangle(equations: Floats) -> Floats:
    """As few equations as give the same sum of squares, for each matrix in a stack."""
    return np.asarray(np.linalg.qr(equations, mode="r"))


def reduced(links: Floats, size: int) -> Reduced:
    """`links` is [link, equation, column], for nodes of `size` states.

    The columns are those of a link's first node, of its second, and then the shared ones.
    """
    count, height, width = links.shape
    if count == 1:
        (top,) = triangle(np.pad(links, ((0, 0), (0, width), (0, 0))))
        ends = 2 * size
        response = -np.linalg.solve(top[:ends, :ends], top[:ends, ends:])
        return Reduced(top[ends:, ends:], response.reshape(2, size, -1))

    pairs = count // 2
    earlier, later = links[0 : 2 * pairs : 2], links[1 : 2 * pairs : 2]
    # The columns become: the middle node, the first, the last, and the shared ones.
    merged = np.zeros((pairs, 2 * height, size + width))
    merged[:, :height, :size] = earlier[..., size : 2 * size]
    merged[:, :height, size : 2 * size] = earlier[..., :size]
    merged[:, :height, 3 * size :] = earlier[..., 2 * size :]
    merged[:, height:, :size] = later[..., :size]
    merged[:, height:, 2 * size :] = later[..., size:]
    merged = triangle(merged)
    shorter = merged[:, size:, size:]
    if count % 2:
        odd = np.pad(links[-1:], ((0, 0), (0, max(0, shorter.shape[1] - height)), (0, 0)))
        shorter = np.concatenate([shorter, triangle(odd)[:, : shorter.shape[1]]])
    matrix, outer = reduced(shorter, size)

    middle = merged[:, :size]
    pull = middle[..., 3 * size :] + middle[..., size : 2 * size] @ outer[:pairs]
    pull += middle[..., 2 * size : 3 * size] @ outer[1 : pairs + 1]
    response = np.empty((count + 1, *outer.shape[1:]))
    response[0::2] = outer[: pairs + 1]
    response[1 : 2 * pairs : 2] = -np.linalg.solve(middle[..., :size], pull)
    response[-1] = outer[-1]
    return Reduced(matrix, response)
