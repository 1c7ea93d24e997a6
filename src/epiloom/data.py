"""What engines receive and return."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy from pandas import DataFrame

lazy from epiloom.sections import Section

type Array = NDArray[Any]
type Arrays = dict[str, Array]
type Tables = dict[str, DataFrame]
type Scale = Literal["beta", "m"]
# A dataclass looks at the names in its fields' types, and would import them, but not at those behind an alias.
type Sites = DataFrame
type Sections = list[Section]
ALL = slice(None)


def to_m(beta: Array, clip: float) -> Array:
    """log2(beta / (1 - beta)) in double precision, with beta kept `clip` away from 0 and 1."""
    m = beta.astype(np.float64)
    for part in np.array_split(m.ravel("K"), 1 + m.size // 2**16):  # which stays in the processor's cache
        np.clip(part, clip, 1 - clip, out=part)
        part /= 1 - part
        np.log2(part, out=part)
    return m


def to_beta(m: Array) -> Array:
    return 1 / (1 + np.exp2(-np.asarray(m, dtype=np.float64)))


def span_rows(first: Array, stop: Array) -> tuple[Array, Array]:
    """The rows of all spans laid end to end, and the offsets at which each span starts and ends."""
    offsets = np.concatenate([[0], np.cumsum(stop - first)]).astype(np.int64)
    return np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], stop - first), offsets


@dataclass(frozen=True)
class Block:
    """A stretch of the genome in all samples. It may hold several chromosomes."""

    sites: Sites  # chrom (categorical), pos (the C, 1-based) and, for arrays, probe; in genome order
    values: Array  # CpGs by the design's samples, NaN where missing; read it through `m` or `beta`
    scale: Scale = "beta"
    clip: float = 0.01
    coverage: Array | None = None  # reads behind each value, for sequencing
    regions: Any = None  # a DataFrame with `first` and `stop` rows; regions may overlap
    intensity: Array | None = None  # as in a Sample, and shaped as `values`

    def m(self, rows: Array | slice = ALL) -> Array:
        """A new float64 array of M-values."""
        values = self.values[rows]
        return to_m(values, self.clip) if self.scale == "beta" else values.astype(np.float64)

    def beta(self, rows: Array | slice = ALL) -> Array:
        """A new float64 array of beta values."""
        values = self.values[rows]
        return values.astype(np.float64) if self.scale == "beta" else to_beta(values)

    def methylated(self, rows: Array | slice = ALL) -> Array:
        """The methylated reads among `coverage`, for an engine that asked for `Needs.counts`."""
        assert self.coverage is not None
        return np.rint(np.nan_to_num(self.beta(rows)) * self.coverage[rows]).astype(np.uint16)

    def region_rows(self) -> tuple[Array, Array]:
        """Rows and offsets such that region i is `block.m(rows)[offsets[i]:offsets[i + 1]]`."""
        return span_rows(self.regions["first"].to_numpy(), self.regions["stop"].to_numpy())

    def tests(self, contrasts: Sequence[str]) -> DataFrame:
        """`first stop contrast` for each region and contrast, in the order of a raveled regions-by-contrasts array."""
        spans = self.regions[["first", "stop"]].iloc[np.repeat(np.arange(len(self.regions)), len(contrasts))]
        return spans.reset_index(drop=True).assign(contrast=np.tile(contrasts, len(self.regions)))

    def take(self, rows: Array | slice) -> Block:
        """These rows alone, without regions."""
        return replace(
            self,
            sites=self.sites.iloc[rows].reset_index(drop=True),
            values=self.values[rows],
            coverage=None if self.coverage is None else self.coverage[rows],
            regions=None,
            intensity=None if self.intensity is None else self.intensity[rows],
        )

    def keep_samples(self, kept: Array) -> Block:
        """The columns that `kept` marks."""
        matrices = {name: getattr(self, name) for name in ("values", "coverage", "intensity")}
        return replace(self, **{name: each.compress(kept, 1) for name, each in matrices.items() if each is not None})


@dataclass(frozen=True)
class Sample:
    """One sample's whole genome. The arrays may be mapped from disk and read-only."""

    name: str
    sites: Sites  # as in a Block
    beta: Array  # float32, NaN where missing
    coverage: Array | None = None  # uint16 reads, both strands, before any coverage rule
    problem: str | None = None  # screens only: a sentence on why it is unreadable or failed QC. It then has no sites
    # float32, for `Needs.signals`: an array's methylated plus unmethylated signal, after dye bias and background are
    # corrected. It is there even where the probe was not detected, and `beta` is NaN.
    intensity: Array | None = None
    # uint16, sites by haplotype by (methylated reads, all reads), where the sheet names two haplotype files.
    haplotypes: Array | None = None


@dataclass(frozen=True)
class Model:
    """What outlives a run: a segmentation model or a clinical reference. Plain data, never a pickle."""

    version: int  # the engine's own format version
    meta: dict[str, Any]  # anything that JSON holds
    arrays: Arrays
    # For this run's `epiloom_apply` and `epiloom_report` only, such as who the controls were. Never stored.
    private: Arrays = field(default_factory=dict)
    checksum: str = ""  # SHA-256 of the stored file, set by the host


@dataclass(frozen=True)
class SampleResult:
    rows: Tables  # stacked over the samples, behind a `sample` column, for `epiloom_report`
    record: dict[str, Any]  # written as json/<sample>.json
    files: Tables = field(default_factory=dict)  # by pattern, such as "{}.bed" or "raw/{}.bed"
    page: Sections = field(default_factory=list)  # if any, rendered as a printable <sample>.html


@dataclass(frozen=True)
class Result:
    summary: str = ""  # one sentence on what was found; the host has a default for region tests
    methods: str = ""  # what ran, in words fit for a paper
    warnings: list[str] = field(default_factory=list)
    sections: Sections = field(default_factory=list)
    tables: Tables = field(default_factory=dict)  # by file name: *.tsv, *.tsv.gz or *.bed
    # chrom, start, end of the domains that most samples share, by name ("PMD"), to set regions against.
    domains: Tables = field(default_factory=dict)
    # Covariate engine: the columns of "samples.tsv" that join the design, if not those of `Needs.columns`.
    covariates: list[str] | None = None
