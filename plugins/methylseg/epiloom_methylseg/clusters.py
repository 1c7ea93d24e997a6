"""Stage 3 by k-means: four clusters in the leading principal components of the standardised features."""

import numpy as np
lazy from sklearn.cluster import KMeans
lazy from threadpoolctl import threadpool_limits

from epiloom import Array, Arrays
from epiloom.compiled import kernel

CLUSTERS, COMPONENTS, STARTS = 4, 5, 10


def fit_clusters(features: Array, seed: int) -> Arrays:
    """The scaling, the rotation and the centres, which together place any CpG."""
    mean, sd = features.mean(axis=0), features.std(axis=0)
    sd[sd < 1e-6] = np.inf  # a constant feature: scaling would blow its rounding errors up
    scaled = (features - mean) / sd
    components = np.linalg.eigh(scaled.T @ scaled)[1].T[::-1][:COMPONENTS]
    components *= np.sign(components[np.arange(COMPONENTS), np.abs(components).argmax(axis=1)])[:, None]
    points = scaled @ components.T
    search = KMeans(CLUSTERS, n_init=STARTS, random_state=seed)
    with threadpool_limits(1, "openmp"):  # threads would add in any order, and change the model's checksum
        centres = search.fit(points).cluster_centers_
    return {"mean": mean, "sd": sd, "components": components, "centres": centres}


def nearest_cluster(features: Array, fitted: Arrays) -> Array:
    """Scaling, rotation and distance fold into one linear score per centre."""
    centres = fitted["centres"]
    weights = centres @ fitted["components"] / fitted["sd"]
    return _best_score(features @ weights.T, -weights @ fitted["mean"] - (centres**2).sum(axis=1) / 2)


@kernel
def sums_by_label(values: Array, labels: Array) -> tuple[Array, Array]:
    sums, sizes = np.zeros((CLUSTERS, values.shape[1])), np.zeros(CLUSTERS)
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        for j in range(values.shape[1]):
            sums[labels[i], j] += values[i, j]
    return sums, sizes


@kernel
def _best_score(scores: Array, offsets: Array) -> Array:
    labels = np.empty(len(scores), dtype=np.int8)
    for i in range(len(scores)):
        a, b = scores[i, 0] + offsets[0], scores[i, 1] + offsets[1]
        c, d = scores[i, 2] + offsets[2], scores[i, 3] + offsets[3]
        later = max(c, d) > max(a, b)
        labels[i] = 2 * later + (later & (d > c)) + ((not later) & (b > a))  # a branch would often be mispredicted
    return labels
