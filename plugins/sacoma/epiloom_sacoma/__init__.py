"""A region finder after SACOMA: close CpGs, clustered by correlation and distance together."""

from typing import Literal

from pydantic import Field
lazy from pandas import DataFrame

from epiloom import Engine, Needs, Options, hookimpl
lazy from epiloom import Block, Design
lazy from epiloom_sacoma.bins import find


class SacomaOptions(Options):
    gap: int = Field(200, ge=1, description="Largest distance between neighbouring CpGs of a bin, in bases")
    min_cpgs: int = Field(3, ge=2, description="Fewest CpGs in a bin and in a region")
    threshold: float = Field(0.5, gt=0, le=1, description="Least correlation at which two CpGs count as alike")
    correlation: Literal["pearson", "spearman"] = Field("pearson", description="The kind of correlation")
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`published` drops incomplete CpGs, and also joins CpGs that move in opposite ways"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="sacoma",
        kind="finder",
        description="Finds regions by clustering close CpGs on their correlation and their distance.",
        citation="SACOMA, https://github.com/SChatLab/SACOMA; implemented from a description, and not compared with "
        "the original",
        contract=1,
        options=SacomaOptions,
    )


@hookimpl
def epiloom_plan(options: SacomaOptions) -> Needs:
    return Needs(gap=options.gap)


@hookimpl
def epiloom_find(block: Block, design: Design, options: SacomaOptions) -> DataFrame:
    return find(block, design, options)
