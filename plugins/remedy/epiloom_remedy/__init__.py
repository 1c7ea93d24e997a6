"""ReMeDy: regions that differ in mean, in variance, or in both."""

from typing import Literal

from pydantic import Field
lazy from pandas import DataFrame

from epiloom import Engine, InputError, Needs, Options, Run, hookimpl
lazy from epiloom import Block, Design, Result, Tables
lazy from epiloom_remedy.regions import fit, gather
lazy from epiloom_remedy.report import report as summarise


class RemedyOptions(Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`calibrated` holds its error rates on real data; `published` is the paper's model"
    )
    variance_covariates: bool = Field(
        False, description="With `published`, put the covariates in the variance model too; `calibrated` always does"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="remedy",
        kind="region-test",
        description="Regions that differ in mean, in variance, or in both",
        citation="ReMeDy: A Flexible Statistical Framework For Region-based Detection of DNA Methylation "
        "Dysregulation. https://github.com/SChatLab/ReMeDy",
        contract=1,
        options=RemedyOptions,
        subjects=True,
        interactions=True,
    )


@hookimpl
def epiloom_plan(design: Design, options: RemedyOptions) -> Needs:
    if design.roles.interaction and options.method == "published":
        raise InputError(
            "--remedy.method published cannot test an interaction: its variance model has no main effects."
        )
    return Needs(counts=options.method == "calibrated")


@hookimpl
def epiloom_fit(block: Block, design: Design, options: RemedyOptions, run: Run) -> DataFrame:
    return fit(block, design, options, run)


@hookimpl
def epiloom_gather(regions: DataFrame, design: Design, options: RemedyOptions, run: Run) -> DataFrame:
    return gather(regions, design, options, run.fdr)


@hookimpl
def epiloom_report(tables: Tables, top: Block, design: Design, options: RemedyOptions, run: Run) -> Result:
    return summarise(tables["regions.tsv"], top, design, options, run)
