"""An engine's rounds on data in memory: the host's side of each hook."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from epiloom.contract import Options, Run
from epiloom.data import Array, Arrays, Block, Model, Result, Tables, span_rows
from epiloom.design import Design
from epiloom.engines.plugins import Plugin
from epiloom.errors import PluginError
from epiloom.intervals import coordinates
from epiloom.stats.fdr import benjamini_hochberg
from epiloom.support.store import stack

COLUMNS = [
    "region",
    "chrom",
    "start",
    "end",
    "n_cpgs",
    "contrast",
    "effect",
    "se",
    "p",
    "q",
    "significant",
    "status",
]
ADDRESS = ["block", "first", "stop"]  # where a region's values lie; dropped before a table is shown
TOP = 20  # regions whose values reach the report


@dataclass(frozen=True)
class Task:
    """An engine, with the arguments that every hook may ask for."""

    plugin: Plugin
    design: Design
    options: Options
    run: Run
    files: Tables = field(default_factory=dict)

    def call(self, hook: str, **arguments: Any) -> Any:
        return self.plugin.call(
            hook, design=self.design, options=self.options, run=self.run, files=self.files, **arguments
        )


def fit(task: Task, block: Block, learned: Arrays, name: str) -> dict[str, Any]:
    fitted = task.call("fit", block=block, learned=learned)
    if task.plugin.engine.kind != "region-test":
        return fitted
    needed = ["first", "stop", "contrast", "effect", "se", "p", "status"]
    if missing := [column for column in needed if column not in fitted]:
        raise PluginError(f"Engine '{task.plugin.engine.name}' returned no column {', '.join(missing)}.")
    fitted = pd.DataFrame(fitted).astype({"first": np.int64, "stop": np.int64, "contrast": str, "status": str})
    fitted = fitted.sort_values(["first", "stop"], kind="stable", ignore_index=True)
    where = coordinates(block.sites, fitted["first"].to_numpy(), fitted["stop"].to_numpy())
    table = pd.concat([where, fitted], axis=1).assign(block=name)
    if block.regions is not None and "name" in block.regions:
        table = table.merge(block.regions[["first", "stop", "name"]], how="left", on=["first", "stop"])
    return {"regions": table}


def gather(task: Task, regions: pd.DataFrame, learned: Arrays) -> pd.DataFrame:
    """The genome-wide table, in genome order, with FDR."""
    if task.plugin.has("gather"):
        regions = task.call("gather", regions=regions, learned=learned)
    if "q" not in regions:
        p = regions["p"].to_numpy(dtype=float)
        regions = regions.assign(q=benjamini_hochberg(p, regions["contrast"].to_numpy()))
    if "significant" not in regions:
        regions = regions.assign(significant=regions["q"] <= task.run.fdr)
    return regions[COLUMNS + [column for column in regions if column not in COLUMNS]].reset_index(drop=True)


def best(regions: pd.DataFrame) -> pd.DataFrame:
    """The top rows, best first."""
    tested = regions[regions["q"].notna() | regions["significant"]]
    return tested.sort_values(["significant", "q", "p"], ascending=[False, True, True], kind="stable").head(TOP)


def select(regions: pd.DataFrame) -> Tables:
    """The rows that deserve a closer look."""
    top = best(regions)
    return {"significant": regions[regions["significant"]], "top": top.assign(rank=np.arange(len(top)))}


def detail(task: Task, block: Block, selected: Tables, name: str) -> tuple[Tables, dict[str, Any]]:
    """The engine's tables for this block's significant regions, and the values of its top ones."""
    significant, top = (selected[key][selected[key]["block"] == name] for key in ("significant", "top"))
    tables = task.call("detail", block=replace(block, regions=significant.reset_index(drop=True))) or {}
    values = block.take(span_rows(top["first"].to_numpy(), top["stop"].to_numpy())[0])
    return tables, {"regions": top, "sites": values.sites.astype({"chrom": str}), "m": values.m()}


def top_block(stacked: dict[str, Any]) -> Block:
    """The top regions' CpGs as one block: regions best first, each with its own copy of its rows."""
    regions = stacked["regions"]
    stop: Array = np.cumsum(regions["stop"].to_numpy() - regions["first"].to_numpy())
    regions = regions.assign(first=stop - (regions["stop"] - regions["first"]), stop=stop)
    regions = regions.sort_values("rank", ignore_index=True).drop(columns=["rank", "block"])
    return Block(stacked["sites"].astype({"chrom": "category"}), stacked["m"], scale="m", regions=regions)


def report_regions(task: Task, regions: pd.DataFrame, details: Tables, top: Block) -> Result:
    tables = {"regions.tsv": regions.drop(columns=ADDRESS), **details}
    result = task.call("report", tables=tables, top=top, model=None) or Result()
    found = regions.loc[regions["significant"], "region"].nunique()
    summary = f"{found:,} of {regions['region'].nunique():,} regions are significant at FDR {task.run.fdr:g}."
    return replace(result, summary=result.summary or summary, tables=tables | result.tables)


def labelled_rows(by_sample: Mapping[str, Tables]) -> Tables:
    """The samples' rows stacked, each behind its sample's name."""
    tables = stack(list(by_sample.values()))
    for key, table in tables.items():
        counts = [len(rows.get(key, ())) for rows in by_sample.values()]
        table.insert(0, "sample", pd.array(list(by_sample), dtype="str").repeat(counts))
    return tables


def report_samples(task: Task, rows: Tables, model: Model) -> Result:
    return task.call("report", tables=rows, top=None, model=model)
