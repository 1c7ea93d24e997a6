"""Regions' effects on the scales that people read."""

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design
from epiloom.stats.means import region_means
from epiloom_mmcmcbayes.comparison import Comparison


def compare(design: Design, samples: Array | slice = slice(None)) -> Comparison:
    subject = design.subject
    return Comparison(
        design.group[samples] == 1, design.nuisance[samples], None if subject is None else subject[samples]
    )


def effects(block: Block, design: Design) -> pd.DataFrame:
    """The host's columns for `block.regions`, the difference in beta and the ratio of the groups' spreads.

    The data chose these regions, so no p-value would be honest.
    """
    rows, offsets = block.region_rows()
    m, beta = region_means(block.m(rows), offsets), region_means(block.beta(rows), offsets)
    effect, se, delta_beta, sd_ratio = np.full((4, len(m)), np.nan)
    patterns: dict[bytes, list[int]] = {}
    for region, observed in enumerate(~np.isnan(m)):
        patterns.setdefault(observed.tobytes(), []).append(region)
    for pattern, regions in patterns.items():
        observed = np.frombuffer(pattern, dtype=bool)
        comparison = compare(design, observed)
        if comparison.estimable:
            effect[regions], se[regions] = comparison.effect(m[regions][:, observed])
            delta_beta[regions] = beta[regions][:, observed] @ comparison.contrast
            sd_ratio[regions] = comparison.sd_ratio(m[regions][:, observed])
    return block.regions.assign(
        contrast=design.contrasts[0],
        effect=effect,
        se=se,
        p=np.nan,
        status=np.where(np.isnan(effect), "too few values", "ok"),
        delta_beta=delta_beta,
        sd_ratio=sd_ratio,
    )
