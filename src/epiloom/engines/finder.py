"""Driver of finders. A block's regions are given by the user, or found blind to the phenotype."""

from dataclasses import replace

import numpy as np
import pandas as pd

from epiloom.data import Block
from epiloom.design import build_design
from epiloom.engines.context import Context
from epiloom.intervals import locate, runs


def find(finder: Context, key: str) -> None:
    block, targets = finder.block(key), finder.shared("targets.zip")
    if "regions" in targets:
        regions = given_regions(block, targets["regions"])
    else:
        regions = find_regions(finder, block, targets.get("within")) if block.regions is None else block.regions
    finder.work.save(finder.own(f"find/{key}.zip"), {"regions": regions})
    finder.once("about", lambda: finder.work.save("finder.zip", finder.about()))


def given_regions(block: Block, intervals: pd.DataFrame) -> pd.DataFrame:
    """The intervals that hold CpGs of this block, as spans of its rows."""
    first, stop = locate(block.sites, intervals)
    spans = pd.DataFrame({"first": first, "stop": stop, "name": intervals["name"].array})
    return _distinct(spans[stop > first])


def find_regions(finder: Context, block: Block, within: pd.DataFrame | None = None) -> pd.DataFrame:
    if within is None:
        first, stop = runs(block.sites, np.inf)
        spans = pd.DataFrame({"first": first, "stop": stop})
    else:
        spans = given_regions(block, within)
    design = finder.design
    sheet = design.sheet.model_copy(
        update={"columns": {key: cells for key, cells in design.sheet.columns.items() if key != design.roles.phenotype}}
    )
    blind = build_design(sheet, design.roles.model_copy(update={"phenotype": None, "baseline": None}))
    return _distinct(finder.call("find", design=blind, block=replace(block, regions=spans)))


def _distinct(spans: pd.DataFrame) -> pd.DataFrame:
    """One row for each set of CpGs: testing it twice would distort the FDR."""
    spans = spans.sort_values(list(spans.filter(["first", "stop", "name"])), ignore_index=True).drop_duplicates()
    if "name" in spans and spans.duplicated(["first", "stop"]).any():
        spans = spans.groupby(["first", "stop"], as_index=False)["name"].agg(lambda names: ";".join(names.dropna()))
    return spans.reset_index(drop=True)
