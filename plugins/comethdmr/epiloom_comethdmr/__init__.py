"""coMethDMR: a mixed model for each co-methylated region."""

from typing import Literal

from pydantic import Field
lazy from pandas import DataFrame

from epiloom import Engine, Needs, Options, Run, hookimpl
lazy from epiloom import Block, Design, Result, Tables
lazy from epiloom_comethdmr.report import report as summarise
lazy from epiloom_comethdmr.tables import cpg_table, region_table


class CoMethOptions(Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`calibrated` holds its error rates on real data; `published` takes p from the normal"
    )
    model: Literal["randCoef", "simple"] = Field(
        "randCoef", description="Give each CpG its own random intercept and slope, or have only the sample effect"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="comethdmr",
        kind="region-test",
        description="Tests whether a region's CpGs move together with the phenotype, by a mixed model.",
        citation="Gomez L et al. (2019) coMethDMR: accurate identification of co-methylated and differentially "
        "methylated regions in epigenome-wide association studies with continuous phenotypes. "
        "Nucleic Acids Research 47:e98",
        contract=1,
        options=CoMethOptions,
        subjects=True,
        interactions=True,
    )


@hookimpl
def epiloom_plan(options: CoMethOptions) -> Needs:
    return Needs(counts=options.method == "calibrated")


@hookimpl
def epiloom_fit(block: Block, design: Design, options: CoMethOptions, run: Run) -> DataFrame:
    return region_table(block, design, options, run.seed)


@hookimpl
def epiloom_detail(block: Block, design: Design, options: CoMethOptions) -> Tables:
    return {"cpgs.tsv": cpg_table(block, design, options)}


@hookimpl
def epiloom_report(tables: Tables, design: Design, options: CoMethOptions, run: Run) -> Result:
    return summarise(tables["regions.tsv"], design, options, run)
