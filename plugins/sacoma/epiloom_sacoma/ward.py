"""Ward's clustering on a mixture of two dissimilarities (Chavent et al. 2018)."""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel

HANG = 0.1  # of the tree's height: how far a dendrogram draws a leaf below its first merge
TIE = 1e-9


def lowest_leaves(unlike: Array, pos: Array) -> Array:
    """Marks the CpGs that hang at or below zero in the bin's dendrogram, or else the lowest ones."""
    distance = ((pos[:, None] - pos) / max(pos[-1] - pos[0], 1)) ** 2
    heights, imbalance = trees(unlike, distance, max(round(len(pos) / 3), 1))
    best = np.flatnonzero(imbalance <= imbalance.min() + TIE)
    own = heights[best[0] if len(best) == 1 else 5]
    leaves = own[:-1] - HANG * own[-1]
    return leaves <= max(leaves.min(), 0) + TIE


@kernel
def trees(unlike: Array, distance: Array, clusters: int) -> tuple[Array, Array]:
    """For each weight of the squared distances, 0 to 1 in tenths: every leaf's first merge and then the tree's height,
    and how unequal the shares of the two inertias are that this many clusters explain."""
    n = len(unlike)
    heights, imbalance = np.zeros((11, n + 1)), np.zeros(11)
    cost, size, label = np.empty((n, n)), np.empty(n), np.empty(n, np.int64)
    for tenth in range(11):
        for i in range(n):
            size[i], label[i] = 1, i
            for j in range(n):
                cost[i, j] = (1 - tenth / 10) * unlike[i, j] + tenth / 10 * distance[i, j]
        for left in range(n - 1, 0, -1):
            a, b, least = 0, 0, np.inf
            for i in range(n):
                for j in range(i + 1, n if size[i] else 0):
                    if size[j] and cost[i, j] < least - TIE:
                        a, b, least = i, j, cost[i, j]
            for k in range(n):
                if size[k] == 1 and k in (a, b):
                    heights[tenth, k] = least
                elif size[k] and k not in (a, b):
                    joined = (size[a] + size[k]) * cost[a, k] + (size[b] + size[k]) * cost[b, k] - size[k] * least
                    cost[a, k] = cost[k, a] = joined / (size[a] + size[b] + size[k])
                label[k] = a if label[k] == b else label[k]
            size[a], size[b], heights[tenth, n] = size[a] + size[b], 0, least
            if left == clusters:
                imbalance[tenth] = abs(_within(unlike, label, size) - _within(distance, label, size))
    return heights, imbalance


@kernel
def _within(squares: Array, label: Array, size: Array) -> float:
    """The share of the inertia that lies within the clusters."""
    within = total = 0.0
    for i in range(len(label)):
        for j in range(i):
            total += squares[i, j] / len(label)
            within += squares[i, j] / size[label[i]] if label[i] == label[j] else 0.0
    return within / total if total else 0.0
