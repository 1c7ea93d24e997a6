"""The sets of every engine and contrast, and the report."""

import pandas as pd

from epiloom import Result, Run, Tables
from epiloom.sections import Bars, Section, Table
from epiloom.stats.probes import where
from epiloom_enrichment import EnrichmentOptions
from epiloom_enrichment.sets import TYPES, members, score_sets, tally, tested

COLUMNS = ["engine", "contrast", "set", "n_genes", "n_hits", "expected", "p", "q", "significant", "genes"]
SHOWN, DRAWN = 50, 10


def follow(results: dict[str, Tables], files: Tables, options: EnrichmentOptions, run: Run) -> Result:
    given = files.get("sets")
    parts = [pd.DataFrame(columns=["engine", "contrast", *TYPES], dtype="str").astype(TYPES)]
    warnings = []
    if given is None:
        warnings.append("No gene set was tested: give a GMT file, such as GO's or Reactome's, as --enrichment.sets.")
    elif not any(results.values()):
        warnings.append("No gene set was tested: no engine of this run tests CpGs or regions.")
    else:
        pairs = members(given)
        for engine, tables in sorted(results.items()):
            tests = tables.get("sites.tsv.gz", tables.get("regions.tsv"))
            for contrast, own in () if tests is None else tests.groupby("contrast", observed=True):
                genes = tally(tested(own, files.get("genes")))
                sets = score_sets(genes, pairs, options.min_genes, options.max_genes)
                parts.append(sets.assign(engine=engine, contrast=str(contrast)))
                if sets.empty:
                    why = _why_none(genes, given, options)
                    warnings.append(f"No gene set was tested for {engine} ({contrast}): {why}.")
    sets = pd.concat(parts, ignore_index=True)
    sets = sets.assign(significant=sets["q"] <= run.fdr)[COLUMNS]
    if sets.empty or given is None:
        return Result(summary="No gene set was tested.", warnings=warnings, tables={"sets.tsv": sets})
    found = sets.loc[sets["significant"], "set"].nunique()
    return Result(
        summary=f"{found:,} of {sets['set'].nunique():,} gene sets are enriched at FDR {run.fdr:g}.",
        methods=f"The gene sets of {where(given)} with {options.min_genes} to {options.max_genes:,} tested genes were "
        "tested for an excess of genes with a significant CpG or region. Each gene's chance of one was fitted to its "
        "numbers of tests and CpGs by complementary log-log regression, and p-values are Poisson-binomial tails, "
        "adjusted by Benjamini and Hochberg's method for each engine and contrast.",
        warnings=warnings,
        sections=_sections(sets),
        tables={"sets.tsv": sets},
    )


def _why_none(genes: pd.DataFrame, given: pd.DataFrame, options: EnrichmentOptions) -> str:
    if genes.empty:
        return "no test lies in a known gene; give --gtf, or a manifest that names genes"
    return (
        f"no set of {where(given)} has {options.min_genes} to {options.max_genes:,} of the {len(genes):,} tested "
        f"genes, which go by symbols such as {genes['symbol'].iloc[0]}"
    )


def _sections(sets: pd.DataFrame) -> list[Section]:
    content: list[Bars | Table] = []
    for (engine, contrast), own in sets[sets["n_hits"] > 0].groupby(["engine", "contrast"]):
        if len(best := own[own["significant"]].head(DRAWN)):
            series = {"Observed": best["n_hits"], "Expected": best["expected"]}
            content.append(
                Bars(
                    title=f"{engine}, {contrast}", value_label="Genes with a hit", categories=best["set"], series=series
                )
            )
        top = own.head(SHOWN)
        names = {"set": "Set", "n_genes": "Genes", "n_hits": "Hits", "expected": "Expected", "p": "p", "q": "q"}
        columns = {shown: top[name] for name, shown in names.items()}
        content.append(Table(title=f"Best sets of {engine}, {contrast}", columns=columns, flagged=top["significant"]))
    return [Section(title="Gene sets", content=content)] if content else []
