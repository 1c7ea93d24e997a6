"""Segments each sample's methylome into Low, Intermediate, PMD and High regions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from epiloom import Commas, Engine, ModelFile, Options, Run, hookimpl
lazy from epiloom import Arrays, Design, Model, Result, Sample, SampleResult, Tables
lazy from epiloom_methylseg.model import pool, reopen, train
lazy from epiloom_methylseg.report import report as summarise
lazy from epiloom_methylseg.sample import segment_sample

Widths = Annotated[list[Annotated[int, Field(ge=2, le=10**8)]], Commas]
Fractions = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Commas]


class MethylSegOptions(Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`published` reproduces MethylSeg 1.0.0, which always names one state PMD"
    )
    model: ModelFile = Field(None, description="An earlier run's `methylseg/model`, to apply in place of training")
    layout: Literal["dense", "sparse"] | None = Field(
        None, description="`dense` for whole genomes, `sparse` for arrays and RRBS; by default told from the positions"
    )
    min_coverage: int | None = Field(None, ge=1, le=65535, description="Fewest reads at a CpG: 5, or 10 if published")
    low_coverage_filter: bool = Field(
        False, description="Drop betas that a few reads would give: 0, 0.25, 0.33, 0.5, 0.66, 0.67, 0.75 and 1"
    )
    windows: Widths = Field([], max_length=8, description="Window widths in bp, comma-separated; by default by layout")
    low_beta: float = Field(0.2, gt=0, lt=1, description="A CpG is low below this beta")
    high_beta: float = Field(0.7, gt=0, lt=1, description="A CpG is high above this beta")
    assignment: Literal["kmeans", "rules", "fixed_rules"] = Field(
        "kmeans", description="Label CpGs by k-means, by the rules that best imitate it, or by rules with `cutoffs`"
    )
    cutoffs: Fractions = Field(
        [0.29, 0.694, 0.56, 0.264, 0.246, 0.246],
        min_length=6,
        max_length=6,
        description="For `fixed_rules`: a PMD CpG's least and greatest beta, then its window's least intermediate "
        "share, greatest SD, greatest high share and greatest low share",
    )
    hmm: Literal["sticky", "continuous"] | None = Field(
        None, description="The smoother: by default `sticky` for dense data and `continuous` for sparse"
    )
    pmd_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Share of a PMD's CpGs that have lost methylation: 0.3, or 0.5 if sparse. Calibrated only",
    )
    min_share: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="A sample has PMDs only if the candidates hold this share of its CpGs: 0.02, or 0.04 if sparse. "
        "Calibrated only",
    )
    max_gap: int | None = Field(
        None,
        ge=2,
        description="Longest stretch without data in a region: 25,000 bp, or 100,000 if sparse. Calibrated only",
    )
    merge_gap: int | None = Field(
        None, ge=0, description="Regions of one state merge across this many bp: 10,000, or 100,000 if published"
    )
    absorb_intermediate: bool = Field(
        True, description="Other states take in the Intermediate runs beside them. Published only"
    )
    min_cpgs: int = Field(6, ge=1, description="Fewest CpGs in a cleaned region")
    min_length: int | None = Field(None, ge=0, description="Shortest cleaned region in bp: 500, or 5,000 if published")
    min_pmd_length: int | None = Field(
        None, ge=0, description="Shortest cleaned PMD in bp: 100,000, or `min_length` if published"
    )
    write_cpgs: bool = Field(False, description="Also write each CpG's features, label and smoothed state")

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        if self.low_beta >= self.high_beta:
            raise ValueError("low_beta must be less than high_beta")
        if self.cutoffs[0] >= self.cutoffs[1]:
            raise ValueError("the first of the cutoffs must be less than the second")
        if len(set(self.windows)) < len(self.windows):
            raise ValueError("windows must differ from each other")
        return self


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="methylseg",
        kind="segmenter",
        description="Partially methylated domains, and Low, Intermediate and High regions, in each sample",
        citation="MethylSeg 1.0.0: context-aware methylome segmentation (the Python package methylseg).",
        contract=1,
        options=MethylSegOptions,
    )


@hookimpl
def epiloom_pool(sample: Sample, design: Design, options: MethylSegOptions, run: Run) -> Arrays:
    return pool(sample, len(design.sheet.columns["sample"]), options, run.seed)


@hookimpl
def epiloom_train(rows: Arrays, options: MethylSegOptions, run: Run) -> Model:
    return train(rows, options, run.seed)


@hookimpl
def epiloom_reopen(model: Model, options: MethylSegOptions) -> Model:
    return reopen(model, options)


@hookimpl
def epiloom_apply(sample: Sample, model: Model, design: Design, options: MethylSegOptions) -> SampleResult:
    return segment_sample(sample, model, design, options)


@hookimpl
def epiloom_report(tables: Tables, model: Model, design: Design, options: MethylSegOptions) -> Result:
    return summarise(tables, model, design, options)
