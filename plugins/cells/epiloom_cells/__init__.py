"""Cell-type proportions, from a panel of purified cells' methylation."""

from typing import Literal

from pydantic import Field

from epiloom import Engine, InputError, Needs, Options, Run, TableFile, hookimpl
from epiloom_cells.public import EPIC_PANELS, PANELS
lazy from epiloom import Arrays, Block, Design, Result, Tables
lazy from epiloom.stats.probes import pick
lazy from epiloom_cells.panel import open_panel
lazy from epiloom_cells.results import estimate


class CellOptions(Options):
    panel: TableFile = Field(
        "blood",
        min_length=1,
        description=f"One of {', '.join(PANELS)}, or a table of `probe` and a column of betas for each cell type",
    )
    method: Literal["robust", "constrained"] = Field(
        "robust", description="Robust partial correlation, or least squares with proportions that sum to at most 1"
    )
    max_error: float = Field(
        0.15, gt=0, le=1, description="The panel is refused if it misses the typical sample by more than this, in beta"
    )


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="cells",
        kind="covariate",
        description="Cell-type proportions of blood, cord blood, saliva or brain, or from your own panel",
        citation="Teschendorff AE et al. (2017) A comparison of reference-based algorithms for correcting cell-type "
        "heterogeneity in Epigenome-Wide Association Studies. BMC Bioinformatics 18:105",
        contract=1,
        options=CellOptions,
        public=PANELS,
    )


@hookimpl
def epiloom_plan(options: CellOptions) -> Needs:
    names = epiloom_engine().named(options.panel)
    if len(names) > 1:
        raise InputError(f"--cells.panel {options.panel}: choose one panel.")
    array = ("EPIC" if names[0] in EPIC_PANELS else "HM450") if names else None
    return Needs(counts=True, masked=True, positions=array)


@hookimpl
def epiloom_survey(block: Block, files: Tables) -> Arrays:
    return pick(block, open_panel(files).probes, files)


@hookimpl
def epiloom_estimate(rows: Arrays, design: Design, options: CellOptions, run: Run, files: Tables) -> Result:
    return estimate(rows, open_panel(files), design, options, run)
