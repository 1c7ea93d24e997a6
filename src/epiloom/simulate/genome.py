"""Where a simulated array's probes lie, and what they measure."""

import numpy as np
import pandas as pd

from epiloom.chromosomes import genome_order

MEGABASES = dict(
    zip(
        [*(f"chr{number}" for number in range(1, 23)), "chrX"],
        [249, 243, 198, 191, 180, 171, 159, 146, 141, 135, 135, 133, 115, 107, 102, 90, 81, 78, 59, 63, 48, 51, 155],
        strict=True,
    )
)
FEW = ["chr11", "chr15", "chr20", "chr22", "chrX"]  # a small array keeps a real one's density on these
SPACING = 6000  # mean bases per probe on the 450K array
# Imprinted regions in hg19 (Monk et al. 2018), half methylated in healthy people.
IMPRINTED = {
    "H19": ("chr11", 2018812, 2024740),
    "KCNQ1OT1": ("chr11", 2719948, 2722259),
    "SNURF": ("chr15", 25200004, 25201976),
    "GNAS": ("chr20", 57463265, 57465201),
}


def layout(n_cpgs: int, rng: np.random.Generator, imprinted: bool) -> pd.DataFrame:
    """Probes in genome order: `chrom pos cluster island_relation gene`. Islands are clusters of close probes."""
    names = list(MEGABASES) if n_cpgs > 100_000 else FEW
    weights = np.array([MEGABASES[name] / (4 if name == "chrX" else 1) for name in names])
    counts = np.diff(np.round(np.cumsum([0, *weights]) / weights.sum() * n_cpgs)).astype(int)
    parts = [_chromosome(name, count, rng) for name, count in zip(names, counts, strict=True) if count]
    sites = pd.concat(parts, ignore_index=True)
    sites["cluster"] = sites.pop("starts").cumsum() - 1
    size = sites.groupby("cluster")["pos"].transform("size")
    sites["island_relation"] = np.where(size >= 5, "Island", np.where(size >= 3, "N_Shore", "OpenSea"))
    sites["gene"] = ("SIM" + (sites["cluster"] // 6).astype(str)).where(sites["cluster"] % 6 < 4)
    if imprinted:
        sites = _with_imprinted(sites)
    sites["chrom"] = pd.Categorical(sites["chrom"], categories=genome_order(names))
    sites = sites.sort_values(["chrom", "pos"], ignore_index=True)
    sites.insert(0, "probe", "sim" + sites.index.astype(str).str.zfill(8))
    return sites


def _chromosome(name: str, count: int, rng: np.random.Generator) -> pd.DataFrame:
    # As on the 450K array, about two probes in five lie in clusters of three or more.
    sizes = np.where(rng.random(count) < 0.11, 2 + rng.geometric(0.3, count), rng.integers(10, 21, count) // 20 + 1)
    starts = np.zeros(count, dtype=bool)
    edges = np.cumsum(sizes) - sizes
    starts[edges[edges < count]] = True
    apart = min(SPACING, MEGABASES[name] * 0.8e6 / count) * count / starts.sum()
    gaps = np.where(starts, 201 + rng.gamma(0.5, 2 * apart, count), rng.integers(4, 130, count))
    return pd.DataFrame({"chrom": name, "pos": (100_000 + np.cumsum(gaps)).astype(np.int32), "starts": starts})


def _with_imprinted(sites: pd.DataFrame) -> pd.DataFrame:
    for number, (gene, (chrom, start, end)) in enumerate(IMPRINTED.items(), sites["cluster"].max() + 1):
        near = (sites["chrom"] == chrom) & sites["pos"].between(start - 2000, end + 2000)
        pos = np.arange(start + 10, end, 120, dtype=np.int32)[:15]
        locus = {"chrom": chrom, "pos": pos, "cluster": number, "island_relation": "Island", "gene": gene}
        sites = pd.concat([sites[~near], pd.DataFrame(locus)])
    return sites
