"""Bins of close CpGs, and which pairs in them are alike."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design
from epiloom.stats.clusters import close_cpgs
from epiloom_sacoma import SacomaOptions
from epiloom_sacoma.ward import lowest_leaves

LONGEST = 100  # CpGs; sequencing gives longer bins, whose clustering would take the cube of their length


def find(block: Block, design: Design, options: SacomaOptions) -> pd.DataFrame:
    if options.method == "published":
        return _find_complete(block, design, options)
    return _find(block, design, options)


def _find_complete(block: Block, design: Design, options: SacomaOptions) -> pd.DataFrame:
    rows = np.flatnonzero(~np.isnan(block.values).any(axis=1))
    spans = block.regions.assign(**{edge: np.searchsorted(rows, block.regions[edge]) for edge in ("first", "stop")})
    found = _find(replace(block.take(rows), regions=spans), design, options)
    return found.assign(first=rows[found["first"]], stop=rows[found["stop"] - 1] + 1)


def _find(block: Block, design: Design, options: SacomaOptions) -> pd.DataFrame:
    bins = close_cpgs(block, options.gap, options.min_cpgs)
    z = _standardised(block.beta(bins.rows), design, options.correlation == "spearman")
    pos = block.sites["pos"].to_numpy(float)[bins.rows]
    edges = sorted({cut for first, stop in pairwise(bins.offsets) for cut in _cuts(pos, first, stop)} | {len(pos)})
    kept = np.ones(len(pos), dtype=bool)
    for first, stop in pairwise(edges):
        r = z[first:stop] @ z[first:stop].T
        unlike = (np.abs(r) if options.method == "published" else r) < options.threshold - 1e-9
        np.fill_diagonal(unlike, False)
        if unlike.any():
            # Where no two are alike, the tree would reflect distance alone.
            some = options.method == "published" or unlike.sum() < len(r) * (len(r) - 1)
            kept[first:stop] = some and lowest_leaves(unlike.astype(float), pos[first:stop])
    if options.method != "published":  # neighbours that move in opposite ways would cancel in a region's mean
        edges = np.union1d(edges, 1 + np.flatnonzero(np.einsum("ij,ij->i", z[:-1], z[1:]) < 0)).tolist()
    return replace(bins, offsets=np.array(edges)).regions(kept, options.min_cpgs)


def _cuts(pos: Array, first: int, stop: int) -> list[int]:
    """Where a bin's pieces start: a long one is cut at the widest gap of its middle half."""
    if stop - first <= LONGEST:
        return [first]
    quarter = (stop - first) // 4
    cut = first + quarter + 1 + int(np.argmax(np.diff(pos[first + quarter : stop - quarter])))
    return _cuts(pos, first, cut) + _cuts(pos, cut, stop)


def _standardised(beta: Array, design: Design, ranks: bool) -> Array:
    """Rows whose products are correlations, once batches are removed. A missing value takes its CpG's mean."""
    if ranks:
        beta = pd.DataFrame(beta).rank(axis="columns").to_numpy()
    seen = ~np.isnan(beta)
    mean = beta.sum(axis=1, where=seen, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    z = np.where(seen, beta - mean, 0)
    if design.roles.batch:
        x = design.x[:, np.isin(design.terms, ["", *design.roles.batch])]
        z -= z @ x @ np.linalg.pinv(x)
    length = np.linalg.norm(z, axis=1, keepdims=True)
    return np.divide(z, length, out=np.zeros_like(z), where=length > 1e-9)
