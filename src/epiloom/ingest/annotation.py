"""Where a region lies among genes and CpG islands.

Features are tables of `chrom start end name`, by kind: genes, promoters, exons, islands, shores, shelves, and
`unknown` where a manifest does not give the island relation. A kind that no input describes is absent.
"""

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical
from epiloom.data import Array, Tables

COLUMNS = ["gene", "distance", "context", "island"]
SHORE = 2000  # and a shelf is as wide again
FAR = 2**31  # beyond any distance on one chromosome


def island_features(islands: pd.DataFrame) -> Tables:
    """Islands, named by their coordinates, with their shores and shelves."""
    start, end = islands["start"], islands["end"]
    islands = islands[["chrom", "start", "end"]].assign(
        name=islands["chrom"] + ":" + start.astype(str) + "-" + end.astype(str)
    )

    def flanks(near: int, far: int) -> pd.DataFrame:
        before = islands.assign(start=(start - far).clip(lower=0), end=start - near)
        after = islands.assign(start=end + near, end=end + far)
        return pd.concat([before[before["end"] > 0], after], ignore_index=True)

    return {"islands": islands, "shores": flanks(0, SHORE), "shelves": flanks(SHORE, 2 * SHORE)}


def annotate(regions: pd.DataFrame, features: Tables) -> pd.DataFrame:
    """Add the nearest gene, the distance to it, the genic context and the island relation; NA where unknown."""
    chrom = pd.Categorical(regions["chrom"]).remove_unused_categories()
    start, end = (_along(chrom.codes, regions[edge]) for edge in ("start", "end"))
    order = np.argsort(start)  # searching in order is several times faster
    start, end = start[order], end[order]
    chromosomes = pd.Index(list(map(canonical, chrom.categories)))
    near = {kind: _nearest(table, chromosomes, start, end) for kind, table in features.items()}

    def first_overlapped(labels: dict[str, str | None], otherwise: str | None, known: Array) -> pd.Series:
        codes = np.full(len(order), len(labels))
        for code, kind in reversed(list(enumerate(labels))):
            if kind in near:
                codes[near[kind][1] == 0] = code
        return pd.array([*labels.values(), otherwise], "str").take(np.where(known, codes, -1), allow_fill=True)

    row, distance = near.get("genes", (np.full(len(order), -1), np.full(len(order), FAR)))
    gene = _names(features["genes"]["name"] if "genes" in near else pd.Series([]), row)
    if "promoters" in near:  # the gene that a promoter belongs to, rather than one that it lies within
        own, inside = near["promoters"][0], near["promoters"][1] == 0
        gene[inside] = _names(features["promoters"]["name"], own[inside])
        distance = np.where(inside, 0, distance)
    contexts = {"promoters": "promoter", "exons": "exon", "genes": "intron" if "exons" in near else "genic"}
    relations = {"islands": "island", "shores": "shore", "shelves": "shelf", "unknown": None}
    added = {
        "gene": gene,
        "distance": pd.arrays.IntegerArray(distance.astype(np.int64), distance >= FAR),
        "context": first_overlapped(dict(contexts), "intergenic", distance < FAR),
        "island": first_overlapped(relations, "open sea", np.full(len(order), "islands" in near)),
    }
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    return regions.assign(**{name: added[name].take(back) for name in COLUMNS})


def _names(names: pd.Series, rows: Array) -> pd.api.extensions.ExtensionArray:
    """As text, and missing for -1. Through their codes, since many features share a name."""
    coded = pd.Categorical(names)
    return coded.categories.astype("str").array.take(np.append(coded.codes, -1)[rows], allow_fill=True)


def _along(chromosome: Array, position: pd.Series) -> Array:
    """Positions on one line, with the chromosomes more than `FAR` apart."""
    return chromosome.astype(np.int64) * 4 * FAR + position.to_numpy(np.int64)


def _nearest(features: pd.DataFrame, chromosomes: pd.Index, start: Array, end: Array) -> tuple[Array, Array]:
    """Each region's nearest feature (-1 if its chromosome has none), and the distance: 0 if they overlap."""
    own = pd.Categorical(features["chrom"])
    codes = chromosomes.get_indexer(own.categories)[own.codes]
    starts, ends = _along(codes, features["start"]), _along(codes, features["end"])
    order = np.flatnonzero(codes >= 0)  # a block has few of the chromosomes
    order = order[np.argsort(starts[order], kind="stable")]
    # Two features beyond all chromosomes give every region a neighbour on each side.
    rows = np.concatenate([[-1], order, [-1]])
    starts, ends = (np.concatenate([[-(2**60)], edge[order], [2**60]]) for edge in (starts, ends))
    reach = np.maximum.accumulate(ends)
    furthest = np.maximum.accumulate(np.where(ends == reach, np.arange(len(ends)), 0))
    after = np.searchsorted(starts, end)
    before = np.where(ends[after - 1] > start, after - 1, furthest[after - 1])
    left, right = np.maximum(start - ends[before] + 1, 0), starts[after] - end + 1
    distance = np.minimum(np.minimum(left, right), FAR)
    return np.where(distance < FAR, rows[np.where(left <= right, before, after)], -1), distance
