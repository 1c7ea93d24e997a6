"""One value per region and sample."""

import numpy as np

from epiloom.compiled import kernel
from epiloom.data import Array


@kernel
def region_means(m: Array, offsets: Array) -> Array:
    """Regions by samples: the mean of each sample's values, NaN where it has none.

    A missing value would otherwise pull the mean towards the other CpGs' baselines, so the mean is
    taken of deviations from each CpG's own mean, and the region's level is added back.
    """
    means = np.zeros((len(offsets) - 1, m.shape[1]))
    for region in range(len(means)):
        count = np.zeros(m.shape[1])
        level, cpgs = 0.0, 0
        for row in m[offsets[region] : offsets[region + 1]]:
            baseline = np.nanmean(row)
            if np.isnan(baseline):
                continue
            level += baseline
            cpgs += 1
            for i, value in enumerate(row):
                if not np.isnan(value):
                    means[region, i] += value - baseline
                    count[i] += 1
        for i in range(m.shape[1]):
            means[region, i] = means[region, i] / count[i] + level / cpgs
    return means
