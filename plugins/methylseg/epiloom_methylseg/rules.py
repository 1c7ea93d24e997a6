"""Stage 3 by rules. Cutoffs are two bounds on beta, then four limits for each window."""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_methylseg.states import HIGH, INTERMEDIATE, LOW, PMD

TRIALS = 500
BETA_RANGES = [(0.05, 0.35), (0.6, 0.95)]
WINDOW_RANGES = [(0.4, 0.9), (0.1, 0.4), (0.05, 0.4), (0.05, 0.4)]  # intermediate share, SD, high and low share


def search_cutoffs(features: Array, target: Array, n_windows: int, seed: int) -> Array:
    """Of many random sets of cutoffs, the one whose labels match the target's with the best macro F1."""
    least, most = np.array(BETA_RANGES + WINDOW_RANGES * n_windows).T
    trials = np.random.default_rng(seed).uniform(least, most, (TRIALS, len(least)))
    return max(trials, key=lambda cutoffs: _macro_f1(rule_labels(features, cutoffs), target))


def _macro_f1(labels: Array, target: Array) -> float:
    confusion = np.bincount(labels * 4 + target, minlength=16).reshape(4, 4)
    sizes = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * confusion.diagonal()[sizes > 0] / sizes[sizes > 0]))


@kernel
def rule_labels(features: Array, cutoffs: Array) -> Array:
    """PMD where beta is within its bounds and any one window meets all its limits; otherwise by beta alone."""
    labels = np.empty(len(features), dtype=np.int8)
    for i in range(len(features)):
        beta = features[i, 0]
        labels[i] = LOW if beta <= cutoffs[0] else HIGH if beta >= cutoffs[1] else INTERMEDIATE
        if cutoffs[0] <= beta <= cutoffs[1]:
            for window in range(len(cutoffs) // 4):
                sd, limit = 2 + 5 * window, 2 + 4 * window
                if (
                    features[i, sd + 2] >= cutoffs[limit]
                    and features[i, sd] <= cutoffs[limit + 1]
                    and features[i, sd + 1] <= cutoffs[limit + 2]
                    and features[i, sd + 3] <= cutoffs[limit + 3]
                ):
                    labels[i] = PMD
    return labels
