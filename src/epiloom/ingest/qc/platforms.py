"""Two arrays in one matrix, which shows in a set of samples that all lack the same probes."""

from collections import Counter

import numpy as np

from epiloom.data import Array
from epiloom.design import Design
from epiloom.support.problems import listed

MIN_SHARE, MIN_PROBES = 0.02, 20


def two_sets(beta: Array, sampled: bool, design: Design) -> list[str]:
    """A warning, unless the design accounts for the sets. `sampled` says that `beta` holds only some of the CpGs."""
    missing, size = np.isnan(beta), beta.shape[1]
    counts = missing.sum(axis=1)
    patterns = Counter(map(bytes, missing[(counts >= 2) & (counts <= size - 2)]))
    if not patterns:
        return []
    lacking = np.frombuffer(patterns.most_common(1)[0][0], bool)
    inside, outside = missing[:, lacking].mean(axis=1), missing[:, ~lacking].mean(axis=1)
    probes = np.count_nonzero((inside >= 0.95) & (outside < 0.25))
    # Poor samples fail at the same probes too, but not at exactly the same.
    partly = np.count_nonzero((inside >= 0.5) & (inside < 0.95) & (outside < 0.25))
    if probes < max(MIN_PROBES, MIN_SHARE * len(beta), 3 * int(partly)):
        return []
    for name in [*design.roles.batch, *design.roles.covariates]:
        cells = np.array(design.sheet.columns.get(name, []), dtype=object)
        if 0 < len(set(cells)) <= size / 2 and set(cells[lacking]).isdisjoint(cells[~lacking]):
            return []
    names = np.array(design.samples)[lacking].tolist()
    return [
        f"The samples fall into two sets of {size - len(names):,} and {len(names):,}, as if from two arrays: "
        f"{f'{probes / len(beta):.0%} of the' if sampled else f'{probes:,}'} probes are missing in just the second "
        f"({listed(names, 3)}). Arrays differ enough to give false results. "
        "Name each sample's array in a column of the sheet, and give it to --batch."
    ]
