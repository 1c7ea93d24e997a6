"""A linear model on each region's mean M-value: IMA_mean in Table 1 of the coMethDMR paper."""

from typing import Literal

from pydantic import Field
lazy import numpy as np
lazy from pandas import DataFrame

from epiloom import Engine, Options, hookimpl
lazy from epiloom import Block, Design, Result, Tables
lazy from epiloom.sections import Bars, Section
lazy from epiloom.stats.means import region_means
lazy from epiloom.stats.pvalues import t_test
lazy from epiloom.stats.regression import regress


class ExampleOptions(Options):
    errors: Literal["robust", "ordinary"] = Field(
        "robust", description="Standard errors that allow for unequal variances, or that pool them"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="example",
        kind="region-test",
        description="Regresses each sample's mean M-value in a region on the design.",
        citation="Gomez L et al. (2019) Nucleic Acids Research 47:e98, Table 1",
        contract=1,
        options=ExampleOptions,
        subjects=True,
    )


@hookimpl
def epiloom_fit(block: Block, design: Design, options: ExampleOptions) -> DataFrame:
    rows, offsets = block.region_rows()
    tested = np.arange(1, 1 + len(design.contrasts))
    fit = regress(region_means(block.m(rows), offsets), design.x, tested, design.subject)
    se, df = (fit.robust_se, fit.robust_df) if options.errors == "robust" else (fit.se, fit.df)
    return block.tests(design.contrasts).assign(
        effect=fit.effect.ravel(),
        se=se.ravel(),
        p=t_test(fit.effect / se, df).ravel(),
        status=np.where(se.ravel() > 0, "ok", "too few values or no variation"),
    )


@hookimpl
def epiloom_report(tables: Tables, options: ExampleOptions) -> Result:
    effects = tables["regions.tsv"].query("significant")["effect"]
    counts = {"Regions": [(effects > 0).sum(), (effects < 0).sum()]}
    bars = Bars(value_label="Significant regions", categories=["More methylated", "Less methylated"], series=counts)
    return Result(
        methods=f"Each region's mean M-value was regressed on the design, with {options.errors} standard errors.",
        sections=[Section(title="Direction of change", content=[bars])],
    )
