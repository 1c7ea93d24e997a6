"""Where in a run of CpGs a region is likeliest, judged without the groups' labels.

Among few samples, a difference that can be found at all is most of the variation in its region, so the CpGs there vary
together. A chance difference does not make them do so. The weights average 1 in each run and are the same however the
labels are permuted, so they move the prior about and add nothing to the evidence of a null study.
"""

import numpy as np

from epiloom import Array
from epiloom_mmcmcbayes.comparison import Comparison

REACH = 4  # neighbours on either side
FINDABLE_T = 5.0
TOP_SHARE, TOP_CPGS = 0.03, 10  # a weight falls by e over this share of a run's ranks, and this many more


def prior_weights(scores: Array, offsets: Array, comparison: Comparison) -> Array:
    """For each CpG of the runs that `offsets` delimit."""
    sizes = np.diff(offsets)
    run, row = np.repeat(np.arange(len(sizes)), sizes), np.arange(len(scores))
    rank = np.empty(len(scores))
    rank[np.lexsort([-_joint_variance(scores, run, comparison), run])] = row - offsets[run]
    favour = np.exp(-rank / (TOP_SHARE * sizes + TOP_CPGS)[run])
    # Only as much of the prior is moved as such a difference explains of the variance.
    moved = FINDABLE_T**2 / (FINDABLE_T**2 + comparison.df)
    return 1 - moved + moved * favour / (np.bincount(run, favour) / sizes)[run]


def _joint_variance(scores: Array, run: Array, comparison: Comparison) -> Array:
    """The mean covariance between each CpG's scores and its neighbours'."""
    y = scores if comparison.subjects is None else comparison.subjects.whiten(scores)
    total, count = np.zeros((2, len(y)))
    for lag in range(1, REACH + 1):
        near = run[lag:] == run[:-lag]
        products = near * np.vecdot(y[lag:], y[:-lag])
        for side in np.s_[lag:], np.s_[:-lag]:
            total[side] += products
            count[side] += near
    return total / np.maximum(count, 1)
