"""Gauss-Legendre rules on (0, 1), as tables that kernels can read. Row n holds the rule with n nodes."""

import numpy as np

from causaltime.model.arrays import Floats

MOST_NODES = 16


def _rules() -> tuple[Floats, Floats]:
    nodes, weights = np.zeros((2, MOST_NODES + 1, MOST_NODES))
    for count in range(1, MOST_NODES + 1):
        roots, masses = np.polynomial.legendre.leggauss(count)
        nodes[count, :count], weights[count, :count] = (roots + 1) / 2, masses / 2
    return nodes, weights


NODES, WEIGHTS = _rules()
