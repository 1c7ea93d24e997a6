"""Epigenetic clocks: each sample's age, how far it runs ahead, and whether that follows the phenotype."""

from pydantic import Field

from epiloom import Engine, InputError, Needs, Options, Run, TableFile, hookimpl
from epiloom_clocks.public import CLOCKS, FILES, MEANS
lazy from epiloom import Arrays, Block, Design, Result, Tables
lazy from epiloom.stats.probes import pick
lazy from epiloom_clocks.results import estimate
lazy from epiloom_clocks.weights import open_weights


class ClockOptions(Options):
    clocks: TableFile = Field(
        "horvath,hannum,phenoage",
        min_length=1,
        description=f"Any of {', '.join(CLOCKS)}, comma-separated, or a table of `clock`, `probe` and `weight`",
    )
    min_present: float = Field(0.8, gt=0, le=1, description="Share of a clock's probes that a sample needs for an age")
    max_gap: float = Field(
        15, gt=0, description="Years between the clocks and the sheet's age beyond which a sample may be a mix-up"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="clocks",
        kind="covariate",
        description="Epigenetic age and its acceleration, by published clocks or your own weights",
        citation="",  # each clock is credited where it is used
        contract=1,
        options=ClockOptions,
        public=FILES,
    )


@hookimpl
def epiloom_plan(options: ClockOptions) -> Needs:
    if not (names := epiloom_engine().named(options.clocks)):
        return Needs(counts=True, masked=True)
    if not set(names) <= CLOCKS.keys():
        raise InputError(f"--clocks.clocks {options.clocks}: give a file, or choose from {', '.join(CLOCKS)}.")
    return Needs(counts=True, masked=True, public=[MEANS], positions="HM450")


@hookimpl
def epiloom_survey(block: Block, files: Tables) -> Arrays:
    return pick(block, open_weights(files)[0], files)


@hookimpl
def epiloom_estimate(rows: Arrays, design: Design, options: ClockOptions, run: Run, files: Tables) -> Result:
    return estimate(rows, design, options, run, files)
