"""The built-in region finder: runs of close CpGs that vary together across samples."""

from typing import Literal

from pydantic import Field
lazy from pandas import DataFrame

from epiloom import Engine, Needs, Options, hookimpl
lazy from epiloom import Block, Design
lazy from epiloom_comethylation.rdrop import find


class FinderOptions(Options):
    gap: int = Field(200, ge=1, description="Largest distance between neighbouring CpGs of a cluster, in bases")
    min_cpgs: int = Field(3, ge=2, description="Fewest CpGs in a cluster and in a region")
    rdrop: float = Field(0.4, ge=-1, le=1, description="Least correlation of a CpG with the mean of the others")
    correlation: Literal["pearson", "spearman"] = Field("pearson", description="The kind of correlation")
    residuals: bool = Field(False, description="Remove the covariates first, as batches always are")
    method: Literal["calibrated", "published"] = Field(
        "calibrated",
        description="`published` drops incomplete samples however few remain, and takes the longest clusters whole",
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="comethylation",
        kind="finder",
        description="Finds regions as runs of close CpGs that each correlate with the mean of their cluster.",
        citation="Gomez L et al. (2019) coMethDMR: accurate identification of co-methylated and differentially "
        "methylated regions in epigenome-wide association studies with continuous phenotypes. "
        "Nucleic Acids Research 47:e98",
        contract=1,
        options=FinderOptions,
    )


@hookimpl
def epiloom_plan(options: FinderOptions) -> Needs:
    return Needs(gap=options.gap)


@hookimpl
def epiloom_find(block: Block, design: Design, options: FinderOptions) -> DataFrame:
    return find(block, design, options)
