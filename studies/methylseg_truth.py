"""Methylomes with planted partially methylated domains (PMDs), and the means to segment and score them."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from epiloom import Array, Sample, Tables, analyse, make_design, make_sample
from studies.common import table

# Mean and concentration of the beta distribution of a CpG's methylation.
STEM_CELL, ADULT, ISLAND = (0.87, 15), (0.81, 9), (0.04, 20)
DEEP, SHALLOW = (0.45, 4), (0.65, 6)
# The share of the genome in PMDs, their methylation, and that around them.
PLANTED = {
    "Deep": (0.4, DEEP, STEM_CELL),
    "Shallow": (0.4, SHALLOW, STEM_CELL),
    "Few": (0.05, DEEP, STEM_CELL),
    "Shallow, in adult tissue": (0.4, SHALLOW, ADULT),
    "None": (0, DEEP, STEM_CELL),
    "None, in adult tissue": (0, DEEP, ADULT),
}


def plant(rng: np.random.Generator, sites: pd.DataFrame, share: float, size: float = 1e6) -> pd.DataFrame:
    """Domains of 0.3 to 1.7 times `size`, which cover about this share of each chromosome."""
    rows = []
    for chrom, pos in sites.groupby("chrom", observed=True)["pos"] if share else []:
        end, last = pos.min(), pos.max()
        while (start := end + size * (1 - share) / share * rng.uniform(0.3, 1.7)) < last - 0.3 * size:
            end = min(start + size * rng.uniform(0.3, 1.7), last)
            rows.append((chrom, int(start), int(end)))
    return pd.DataFrame(rows, columns=["chrom", "start", "end"])


def inside(sites: pd.DataFrame, domains: pd.DataFrame) -> Array:
    found, pos = np.zeros(len(sites), dtype=bool), sites["pos"].to_numpy()
    for chrom, here in domains.groupby("chrom"):
        rows = (sites["chrom"] == chrom).to_numpy()
        found[rows] = np.searchsorted(here["start"], pos[rows]) > np.searchsorted(here["end"], pos[rows])
    return found


def genome(rng: np.random.Generator, n_cpgs: int, chroms: tuple[str, ...] = ("chr1",)) -> pd.DataFrame:
    """CpGs 110 bp apart on average, with an island of 80 about every 100 kb."""
    parts = []
    for chrom in chroms:
        island = np.repeat(rng.random(n_cpgs // 80 + 1) < 0.08, 80)[:n_cpgs]
        pos = 10_000 + np.cumsum(1 + rng.geometric(np.where(island, 1 / 10, 1 / 115)))
        parts.append(pd.DataFrame({"chrom": chrom, "pos": pos, "island": island}))
    return pd.concat(parts, ignore_index=True)


def draw(rng: np.random.Generator, shape: tuple[float, float], n: int) -> Array:
    return rng.beta(shape[0] * shape[1], (1 - shape[0]) * shape[1], n)


def methylome(
    rng: np.random.Generator,
    sites: pd.DataFrame,
    domains: pd.DataFrame,
    level: tuple[float, float] = DEEP,
    background: tuple[float, float] = STEM_CELL,
) -> Array:
    """True methylation. Islands stay unmethylated inside a domain."""
    beta = np.where(inside(sites, domains), draw(rng, level, len(sites)), draw(rng, background, len(sites)))
    return np.where(sites["island"], draw(rng, ISLAND, len(sites)), beta)


def sequence(rng: np.random.Generator, name: str, sites: pd.DataFrame, beta: Array, depth: float) -> Sample:
    reads = rng.poisson(depth, len(beta))
    return make_sample(name, sites, rng.binomial(reads, beta) / np.where(reads > 0, reads, np.nan), reads)


def array_betas(
    rng: np.random.Generator, probes: pd.DataFrame, normal: pd.DataFrame, domains: pd.DataFrame, loss: float
) -> Array:
    """An array with the betas of one real normal sample, in which domains have lost this share of their methylation.

    Both tables have `island_relation`, and each probe draws from the `normal` betas of its own class. Probes within
    500 bp of each other draw similar ranks.
    """
    cluster = np.cumsum(np.abs(np.diff(probes["pos"], prepend=0)) > 500)
    rank = ndtr(0.8 * rng.normal(size=cluster[-1] + 1)[cluster] + 0.6 * rng.normal(size=len(probes)))
    beta = np.empty(len(probes))
    for relation, real in normal.dropna(subset="beta").groupby("island_relation")["beta"]:
        rows = (probes["island_relation"] == relation).to_numpy()
        beta[rows] = np.sort(real)[(rank[rows] * len(real)).astype(int)]
    losing = inside(probes, domains) & (probes["island_relation"] != "Island").to_numpy()
    return beta * (1 - losing * draw(rng, (loss, 4), len(beta)))


def measured(name: str, rows: pd.DataFrame) -> Sample:
    """A sample of the reference data: counts, or this column of a table of betas."""
    sites = rows[["chrom"]].assign(pos=rows["start"] + 1)
    if name in rows:
        return make_sample(name, sites, rows[name].to_numpy())
    return make_sample(name, sites, (rows["meth"] / rows["coverage"]).to_numpy(), rows["coverage"].to_numpy())


def segment(sample: Sample, **options: Any) -> Tables:
    """One sample's files, from a model trained on it alone unless one is `stored`."""
    design = make_design({"sample": [sample.name]})
    return analyse("methylseg", [sample], design, **options).samples[sample.name].files


def cohort(betas: pd.DataFrame, names: Iterable[str], sex: str | None = None, **options: Any) -> pd.DataFrame:
    """The table of samples for these columns of a table that also has `chrom` and `pos`."""
    samples = [make_sample(name, betas, betas[name]) for name in names]
    design = make_design({"sample": [each.name for each in samples], "sex": [sex] * len(samples)})
    return analyse("methylseg", samples, design, **options).result.tables["samples.tsv"]


def real_arrays(name: str, **options: Any) -> pd.DataFrame:
    """The table of samples for one of the real sets of arrays."""
    if name == "cortex":
        betas = table("regions/real_betas_chr22")
        return cohort(betas.merge(table("regions/real_positions_hg19")), betas.columns[1:], **options)
    if name in ("colon", "tumours"):
        betas = table("segmentation/tcga_coad_chr21_hg19")
        names = betas.filter(like="-11A" if name == "colon" else "-01").columns
        return cohort(betas.assign(pos=betas["start"] + 1), names, **options)
    prefix, chosen, sex = {
        "oesophagus": ("esophagus_chr10", "group == 'control'", None),
        "men": ("blood_chrx", "sex == 'M' and sample != 'GSM1235845'", "M"),  # less a woman recorded as male
        "selection": ("blood_gse42861_variable", "index < 5", None),
    }[name]
    betas = table(f"arrays/{prefix}_beta").merge(_positions())
    return cohort(betas, table(f"arrays/{prefix}_samples").query(chosen)["sample"], sex, **options)


@cache
def _positions() -> pd.DataFrame:
    return table("arrays/hm450_positions", usecols=["probe", "chrom", "pos"])


def pmds(files: Tables) -> pd.DataFrame:
    return files["regions/{}.tsv"].query("state == 'PMD'")


def bases(regions: pd.DataFrame) -> int:
    """Bases that at least one of the regions covers."""
    total = 0
    for _, here in regions.sort_values("start").groupby("chrom"):
        reached = here["end"].cummax()
        total += (reached - np.maximum(here["start"], reached.shift(fill_value=0))).sum()
    return int(total)


def shared_bases(one: pd.DataFrame, other: pd.DataFrame) -> int:
    both = [each[["chrom", "start", "end"]] for each in (one, other) if len(each)]
    return bases(one) + bases(other) - bases(pd.concat(both, ignore_index=True)) if both else 0


def f1(called: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Base-pair F1; 1 when both are empty."""
    total = bases(called) + bases(truth)
    return 2 * shared_bases(called, truth) / total if total else 1.0
