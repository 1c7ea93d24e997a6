"""Driver of region tests: fits by block, FDR over the genome, detail by block, and the engine's results."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from epiloom.data import Array, Block, Result, span_rows
from epiloom.engines.blocks import with_regions
from epiloom.engines.context import Context
from epiloom.engines.genes import TESTS, by_gene
from epiloom.errors import PluginError
from epiloom.intervals import coordinates, runs
from epiloom.stats.fdr import benjamini_hochberg

REQUIRED = ["first", "stop", "contrast", "effect", "se", "p", "status"]
COLUMNS = ["region", "chrom", "start", "end", "n_cpgs", "contrast", "effect", "se", "p", "q", "significant", "status"]
ROWS = ["block", "first", "stop"]  # where a region's values lie; dropped before a table is shown
TOP = 20  # regions whose values reach the report


def fit(context: Context, key: str) -> None:
    block = with_regions(context, key)
    fitted = context.call("fit", block=block, learned=context.learned)
    if missing := [column for column in REQUIRED if column not in fitted]:
        raise PluginError(f"Engine '{context.job.name}' returned no column {', '.join(missing)}.")
    fitted = pd.DataFrame(fitted).astype({"first": np.int64, "stop": np.int64, "contrast": str, "status": str})
    fitted = fitted.sort_values(["first", "stop"], kind="stable", ignore_index=True)
    where = coordinates(block.sites, fitted["first"].to_numpy(), fitted["stop"].to_numpy())
    table = pd.concat([where, fitted], axis=1).assign(block=key)
    if block.regions is not None and "name" in block.regions:
        table = table.merge(block.regions[["first", "stop", "name"]], how="left", on=["first", "stop"])
    context.work.save(context.own(f"fit/{key}.zip"), {"regions": table, "tested": _tested(block, fitted, context)})


def _tested(block: Block, fitted: pd.DataFrame, context: Context) -> Array:
    """The number of CpGs in the regions that could be fitted or, if the engine finds its own, in those it searched."""
    needs = context.job.needs
    if needs.regions:
        spans = fitted[fitted["status"] == "ok"]
        first, stop = spans["first"].to_numpy(), spans["stop"].to_numpy()
        covered = np.maximum.accumulate(np.append(0, stop))  # they are sorted, and may overlap
        return np.array([(covered[1:] - np.maximum(first, covered[:-1])).clip(0).sum()])
    first, stop = runs(block.sites, needs.gap)
    return np.array([(stop - first)[stop - first >= needs.min_cpgs].sum()])


def gather(context: Context) -> None:
    """The genome-wide table, in genome order and with FDR, and the rows that deserve a closer look."""
    fits = context.work.stacked(context.own("fit"))
    regions = fits["regions"]
    if "gather" in context.job.hooks:
        regions = context.call("gather", regions=regions, learned=context.learned)
    if "q" not in regions:
        p = regions["p"].to_numpy(dtype=float)
        regions = regions.assign(q=benjamini_hochberg(p, regions["contrast"].to_numpy()))
    if "significant" not in regions:
        regions = regions.assign(significant=regions["q"] <= context.run.fdr)
    regions = regions[COLUMNS + [column for column in regions if column not in COLUMNS]].reset_index(drop=True)
    top = best(regions)
    selected = {"significant": regions[regions["significant"]], "top": top.assign(rank=np.arange(len(top)))}
    context.work.save(context.own("gathered.zip"), {"regions": regions, "tested": fits["tested"]})
    context.work.save(context.own("selected.zip"), selected)


def best(regions: pd.DataFrame) -> pd.DataFrame:
    """The top rows, best first."""
    tested = regions[regions["q"].notna() | regions["significant"]]
    return tested.sort_values(["significant", "q", "p"], ascending=[False, True, True], kind="stable").head(TOP)


def detail(context: Context, key: str) -> None:
    """The engine's tables for this block's significant regions, and the values of its top ones."""
    block, selected = context.block(key), context.shared(context.own("selected.zip"))
    significant, top = (rows[rows["block"] == key] for rows in (selected["significant"], selected["top"]))
    hits = replace(block, regions=significant.reset_index(drop=True))
    surveyed = context.work.load(context.own(f"surveyed/{key}.zip"))
    tables = dict(context.call("detail", block=hits, learned=context.learned, surveyed=surveyed) or {})
    for name in context.job.needs.large_tables:
        context.keep_rows(name, key, rows := context.annotate(tables.pop(name)))
        if {*TESTS, "gene"} <= set(rows):  # `epiloom.analyse` knows no genes
            tables[f"by_gene/{name}"] = by_gene(rows)
    values = block.take(span_rows(top["first"].to_numpy(), top["stop"].to_numpy())[0])
    shown = {"top/regions": top, "top/sites": values.sites.astype({"chrom": str}), "top/m": values.m()}
    context.work.save(context.own(f"detail/{key}.zip"), tables | shown)


def tabulate(context: Context) -> None:
    gathered = context.work.load(context.own("gathered.zip"))
    regions, tested = context.annotate(gathered["regions"]), int(gathered["tested"].sum())
    details = context.work.stacked(context.own("detail"))
    top = _top_block(*(details.pop(f"top/{name}") for name in ("regions", "sites", "m")))
    top = replace(top, regions=context.annotate(top.regions))
    large = {name: by_gene(details.pop(name)) for name in list(details) if name.startswith("by_gene/")}
    for name, table in details.items():
        if "." not in name and {"chrom", "start", "end"} <= set(table):
            details[name] = context.annotate(table)
    tables = {"regions.tsv": regions.drop(columns=ROWS), **details}
    result = context.call("report", tables=tables, top=top, model=None, learned=context.learned) or Result()
    found = regions.loc[regions["significant"], "region"].nunique()
    summary = f"{found:,} of {regions['region'].nunique():,} regions are significant at FDR {context.run.fdr:g}."
    tables = {name: table for name, table in (tables | result.tables).items() if "." in name}
    regions = tables["regions.tsv"]
    shown: dict[str, Any] = {
        "regions": regions,
        "n_tested": tested,
        "top/regions": top.regions,
        "top/sites": top.sites,
        "top/m": top.values,
    }
    tables["regions.bed"] = _bed(regions)
    summary = f"{result.summary or summary} It tested {_share(tested, context.run.n_cpgs)} of the CpGs."
    context.finish(replace(result, summary=summary, tables=tables), **shown, **large)


def _share(part: int, whole: int) -> str:
    """Never rounded to all or to none."""
    if part == 0 or part >= whole:
        return "all" if part else "none"
    return "under 1%" if part < whole / 100 else f"{min(part / whole, 0.99):.0%}"


def _top_block(regions: pd.DataFrame, sites: pd.DataFrame, m: Array) -> Block:
    """The top regions' CpGs as one block: regions best first, each with its own copy of its rows."""
    stop: Array = np.cumsum(regions["stop"].to_numpy() - regions["first"].to_numpy())
    regions = regions.assign(first=stop - (regions["stop"] - regions["first"]), stop=stop)
    regions = regions.sort_values("rank", ignore_index=True).drop(columns=["rank", "block"])
    return Block(sites.astype({"chrom": "category"}), m, scale="m", regions=regions)


def q_scores(q: pd.Series) -> pd.Series:
    """-10 log10 q, up to BED's limit of 1000."""
    return (-10 * np.log10(q.astype(float).fillna(1).clip(lower=1e-100))).round().astype(int)


def _bed(regions: pd.DataFrame) -> pd.DataFrame:
    hits = regions[regions["significant"]]
    name = hits["region"]
    if regions["contrast"].nunique() > 1:
        name = name + "|" + hits["contrast"].str.replace(" ", "_")
    return hits[["chrom", "start", "end"]].assign(name=name, score=q_scores(hits["q"]), strand=".")
