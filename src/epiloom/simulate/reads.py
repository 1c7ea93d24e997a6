"""Simulated bisulfite sequencing: a genome's worth of CpGs, counts by strand, and the files that callers write."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from isal import igzip

from epiloom.data import Array, to_beta
from epiloom.intervals import chromosome_rows, coordinates
from epiloom.simulate.arrays import unpaired
from epiloom.simulate.genome import MEGABASES

FRAGMENT = 150  # bases over which neighbouring CpGs share their reads
TAILS = 6  # degrees of freedom of the differences between people
FORMATS = [
    "bismark-cov", "bismark-merged", "bismark-report", "methyldackel", "methyldackel-merged",
    "modkit", "encode", "pb-cpg-tools", "methylkit", "methylseekr", "counts-bed",
]  # fmt: skip


@dataclass(frozen=True)
class Sequenced:
    sites: pd.DataFrame  # chrom pos segment offset, in genome order
    segments: pd.DataFrame  # stretches of CpGs that vary together, with their parameters on the M scale
    sheet: pd.DataFrame  # sample group subject depth
    truth: pd.DataFrame  # region chrom start end kind; kind is mean or variance
    seed: int
    linkage: float

    def counts(self, column: int) -> Iterator[tuple[pd.DataFrame, Array, Array]]:
        """One sample, a chromosome at a time: sites, then methylated and all reads with a column per strand."""
        row = self.sheet.iloc[column]
        case, subject = row["group"] == "case", self.sheet["subject"].tolist().index(row["subject"])
        rng = np.random.default_rng([self.seed, 1, column])
        own, inherited = (
            each.standard_t(TAILS, len(self.segments)) * np.sqrt(1 - 2 / TAILS)
            for each in (rng, np.random.default_rng([self.seed, 2, subject]))
        )
        spread = self.segments["sd"] * (self.segments["sd_ratio"] if case else 1)
        levels = self.segments["level"] + case * self.segments["shift"] + spread * (own + inherited) / np.sqrt(2)
        for rows in chromosome_rows(self.sites).values():
            sites = self.sites.iloc[rows]
            m = levels.to_numpy()[sites["segment"]] + sites["offset"].to_numpy() + rng.normal(0, 0.2, len(sites))
            yield sites, *_reads(sites["pos"].to_numpy(), to_beta(m), row["depth"], self.linkage, rng)

    def write(self, folder: Path, format: str = "bismark-cov") -> dict[str, Any]:
        """Write a file per sample and the sheet, and return the options that compare the groups in them."""
        folder.mkdir(parents=True, exist_ok=True)
        sheet = self.sheet.assign(file=self.sheet["sample"] + ".txt.gz")
        for column, name in enumerate(sheet["file"]):
            with igzip.IGzipFile(folder / name, "wb", compresslevel=1, mtime=0) as file:
                file.write(_first_line(format))
                for sites, methylated, coverage in self.counts(column):
                    options = pa.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
                    pa.csv.write_csv(_table(format, sites, methylated, coverage), file, options)
        sheet.to_csv(folder / "samples.csv", index=False)
        design = {"phenotype": "group", "baseline": "control", "genome": "hg38"}
        return {"input": str(folder / "samples.csv")} | design | unpaired(sheet)


def sequence(
    n_cpgs: int = 20_000,
    n_samples: int = 24,
    seed: int = 1,
    *,
    depth: tuple[float, float] = (30, 30),
    paired: bool = True,
    altered: float = 0.1,
    effect: float = 1.5,
    linkage: float = 0,
) -> Sequenced:
    """Simulate controls and cases, alternating, at about `depth` reads per CpG in each of the two groups.

    A share `altered` of the variable segments differs in the cases, by `effect` on the M scale or by three times the
    SD. Pairs share half of their variance. `linkage` is the correlation between two CpGs of one read.
    """
    rng = np.random.default_rng(seed)
    island = rng.random(n_cpgs // 4 + 1) < 0.007
    sizes = np.where(island, rng.integers(50, 400, len(island)), 3 + rng.geometric(0.08, len(island)))
    n = int(np.searchsorted(np.cumsum(sizes), n_cpgs)) + 1
    island, segment = island[:n], np.repeat(np.arange(n, dtype=np.int32), sizes[:n])[:n_cpgs]
    variable = ~island & (rng.random(n) < 0.2)
    kind = np.where(variable & (rng.random(n) < altered), rng.choice(["mean", "variance"], n), "")
    segments = pd.DataFrame(
        {
            "level": np.select([island, variable], [-5, rng.normal(0, 1, n)], rng.normal(2.7, 0.6, n)),
            "sd": np.where(variable, 0.7, 0.25) * rng.lognormal(0, 0.25, n),
            "shift": (kind == "mean") * effect * rng.choice([-1, 1], n),
            "sd_ratio": np.where(kind == "variance", 3.0, 1.0),
        }
    )
    sites = _sites(segment, np.select([island, variable], [9, 40], 110), rng)
    edges = np.searchsorted(segment, np.arange(n + 1))
    truth = coordinates(sites, edges[:-1][kind != ""], edges[1:][kind != ""]).assign(kind=kind[kind != ""])
    number = np.arange(n_samples)
    sheet = pd.DataFrame(
        {
            "sample": [f"S{i + 1:0{len(str(n_samples))}}" for i in number],
            "group": np.where(number % 2, "case", "control"),
            "subject": [f"P{i + 1}" for i in (number // 2 if paired else number)],
            "depth": (np.resize(depth, n_samples) * rng.lognormal(0, 0.1, n_samples)).round(1),
        }
    )
    return Sequenced(sites, segments, sheet, truth.drop(columns="n_cpgs"), seed, linkage)


def _sites(segment: Array, spacing: Array, rng: np.random.Generator) -> pd.DataFrame:
    names = list(MEGABASES)[: 22 if len(segment) > 1_000_000 else 2]
    shares = np.cumsum([MEGABASES[name] for name in names])
    codes = np.searchsorted(shares / shares[-1] * len(spacing), np.arange(len(spacing))).astype(np.int8)[segment]
    gaps = 1 + rng.geometric(1 / spacing[segment])
    gaps[rng.integers(0, len(gaps), len(gaps) // 500)] += 1500  # repeats that no read maps to
    pos = np.concatenate([10_000 + np.cumsum(gaps[codes == code]) for code in range(len(names))]).astype(np.int32)
    offset = 0.4 * rng.standard_normal(len(pos), dtype=np.float32)
    chrom = pd.Categorical.from_codes(codes, names)
    return pd.DataFrame({"chrom": chrom, "pos": pos, "segment": segment, "offset": offset})


def _reads(pos: Array, beta: Array, depth: float, linkage: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Depth is overdispersed and shared by a fragment's CpGs, as is a share of the reads' states."""
    fragment = np.cumsum(np.diff(pos // FRAGMENT, prepend=pos[0] // FRAGMENT) > 0)
    reads = rng.poisson(depth / 2 * rng.gamma(10, 0.1, (fragment[-1] + 1, 1)), (fragment[-1] + 1, 2))
    coverage = reads[fragment]
    if not linkage:
        return rng.binomial(coverage, beta[:, None]), coverage
    methylated = np.zeros_like(coverage)
    for read in range(reads.max()):
        shared = rng.random(coverage.shape) < np.sqrt(linkage)
        draws = np.where(shared, rng.random(reads.shape)[fragment], rng.random(coverage.shape))
        methylated += (draws < beta[:, None]) & (read < coverage)
    return methylated, coverage


def _first_line(format: str) -> bytes:
    if format.startswith("methyldackel"):
        return b'track type="bedGraph" description="simulated CpG methylation levels"\n'
    return b"chrBase\tchr\tbase\tstrand\tcoverage\tfreqC\tfreqT\n" if format == "methylkit" else b""


def _table(format: str, sites: pd.DataFrame, methylated: Array, coverage: Array) -> pa.Table:
    pos, chrom = sites["pos"].to_numpy(), str(sites["chrom"].iloc[0])
    if format in ("bismark-merged", "methyldackel-merged", "pb-cpg-tools", "methylseekr", "counts-bed"):
        methylated, coverage = methylated.sum(axis=1, keepdims=True), coverage.sum(axis=1, keepdims=True)
    rows, minus = np.nonzero((coverage > 0) | (format == "bismark-report"))
    pos, m, n = pos[rows] + minus, methylated[rows, minus], coverage[rows, minus]
    percent = (100 * m / np.maximum(n, 1)).round(2)
    whole, u = percent.round().astype(int), n - m
    strand = pa.array(["F", "R"] if format == "methylkit" else ["+", "-"]).take(minus)
    columns = {
        "bismark-cov": [chrom, pos, pos, percent, m, u],
        "bismark-merged": [chrom, pos, pos + 1, percent, m, u],
        "bismark-report": [chrom, pos, strand, m, u, "CG", "CGA"],
        "methyldackel": [chrom, pos - 1, pos, whole, m, u],
        "methyldackel-merged": [chrom, pos - 1, pos + 1, whole, m, u],
        "modkit": [chrom, pos - 1, pos, "m", n, strand, pos - 1, pos, "255,0,0", n, percent, m, u, *"00000"],
        "encode": [chrom, pos - 1, pos, "N", n, strand, pos - 1, pos, "255,0,0", n, whole],
        "pb-cpg-tools": [chrom, pos - 1, pos, percent, "Total", n, m, u, percent],
        "methylkit": ["id", chrom, pos, strand, n, percent, (100 - percent).round(2)],
        "methylseekr": [chrom, pos, n, m],
        "counts-bed": [chrom, pos - 1, pos + 1, m, n],
    }[format]
    arrays = [pa.repeat(each, len(pos)) if isinstance(each, str) else each for each in columns]
    return pa.table(arrays, names=[str(i) for i in range(len(arrays))])
