"""Surrogate variables: batches and other factors that the sheet does not record."""

from typing import Literal

from pydantic import Field

from epiloom import Engine, Needs, Options, Run, hookimpl
lazy from epiloom import Arrays, Block, Design, Result
lazy from epiloom_surrogates.results import estimate, survey


class SurrogateOptions(Options):
    count: int | None = Field(None, ge=1, description="How many variables to find; by default chosen from the data")
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`calibrated` allows for unequally noisy and related samples; `published` is sva's"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="surrogates",
        kind="covariate",
        description="Hidden batches and other unrecorded factors, found without taking the phenotype's effect",
        citation="Leek JT, Storey JD (2008) A general framework for multiple testing dependence. "
        "Proceedings of the National Academy of Sciences 105:18718-18723",
        contract=1,
        options=SurrogateOptions,
    )


@hookimpl
def epiloom_plan() -> Needs:
    return Needs(last=True)


@hookimpl
def epiloom_survey(block: Block, run: Run) -> Arrays:
    return survey(block, run)


@hookimpl
def epiloom_estimate(rows: Arrays, design: Design, options: SurrogateOptions, run: Run) -> Result:
    return estimate(rows, design, options, run)
