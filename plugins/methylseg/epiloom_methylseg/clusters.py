"""Stage 3 by k-means: four clusters in the leading principal components of the standardised features."""

import numpy as np
lazy from sklearn.cluster import KMeans

from epiloom import Array, Arrays
from epiloom.compiled import kernel

CLUSTERS, COMPONENTS, STARTS = 4, 5, 10
TRIAL_POINTS = 5000  # on which the starts compete


def fit_clusters(features: Array, seed: int, published: bool) -> Arrays:
    """The scaling, the rotation and the centres, which together place any CpG."""
    mean, sd = features.mean(axis=0), features.std(axis=0)
    sd[sd < 1e-6] = np.inf  # a constant feature: scaling would blow its rounding errors up
    scaled = (features - mean) / sd
    components = np.linalg.eigh(scaled.T @ scaled)[1].T[::-1][:COMPONENTS]
    components *= np.sign(components[np.arange(COMPONENTS), np.abs(components).argmax(axis=1)])[:, None]
    points = scaled @ components.T
    if published:
        centres = KMeans(CLUSTERS, n_init=STARTS, random_state=seed).fit(points).cluster_centers_
    else:
        centres = kmeans(points, np.random.default_rng(seed))
    return {"mean": mean, "sd": sd, "components": components, "centres": centres}


def nearest_cluster(features: Array, fitted: Arrays) -> Array:
    """Scaling, rotation and distance fold into one linear score per centre."""
    centres = fitted["centres"]
    weights = centres @ fitted["components"] / fitted["sd"]
    return _best_score(features, weights, -weights @ fitted["mean"] - (centres**2).sum(axis=1) / 2)


def kmeans(points: Array, rng: np.random.Generator) -> Array:
    """The best of several k-means++ starts. Importing scikit-learn would take longer than this does."""
    some = points[:: 1 + len(points) // TRIAL_POINTS].copy()
    fits = (_lloyd(some, _spread_starts(some, rng)) for _ in range(STARTS))
    return _lloyd(points, max(fits, key=lambda fit: fit[0])[1])[1]


def _lloyd(points: Array, centres: Array) -> tuple[float, Array]:
    """The variance between the clusters that these centres settle into, and their centres."""
    for _ in range(100):
        sums, sizes = sums_by_label(points, _best_score(points, centres, -(centres**2).sum(axis=1) / 2))
        before, centres = centres, np.where(sizes[:, None] > 0, sums / sizes.clip(1)[:, None], centres)
        if np.abs(centres - before).max() < 0.01:
            break
    return float(sizes @ (centres**2).sum(axis=1)), centres


def _spread_starts(points: Array, rng: np.random.Generator) -> Array:
    rows, distance = [], np.full(len(points), np.inf)
    weight = np.ones(len(points))
    for _ in range(CLUSTERS):
        totals = np.cumsum(weight)
        rows.append(np.searchsorted(totals, rng.random() * totals[-1]))
        away = points - points[rows[-1]]
        weight = distance = np.minimum(distance, np.einsum("ij,ij->i", away, away))
    return points[rows]


@kernel
def sums_by_label(values: Array, labels: Array) -> tuple[Array, Array]:
    sums, sizes = np.zeros((CLUSTERS, values.shape[1])), np.zeros(CLUSTERS)
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        for j in range(values.shape[1]):
            sums[labels[i], j] += values[i, j]
    return sums, sizes


@kernel
def _best_score(values: Array, weights: Array, offsets: Array) -> Array:
    labels = np.empty(len(values), dtype=np.int8)
    for i in range(len(values)):
        a, b, c, d = offsets[0], offsets[1], offsets[2], offsets[3]
        for j in range(values.shape[1]):
            a += values[i, j] * weights[0, j]
            b += values[i, j] * weights[1, j]
            c += values[i, j] * weights[2, j]
            d += values[i, j] * weights[3, j]
        labels[i] = (b > a) if max(a, b) >= max(c, d) else 2 + (d > c)
    return labels
