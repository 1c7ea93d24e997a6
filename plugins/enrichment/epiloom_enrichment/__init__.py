"""Gene sets in which an engine's hits are more common than the genes' coverage explains."""

from pydantic import Field

from epiloom import Engine, InputError, Needs, Options, Run, TableFile, hookimpl
lazy from epiloom import Result, Tables
lazy from epiloom_enrichment.results import follow

COLUMNS = ["contrast", "p", "significant", "gene", "distance"]


class EnrichmentOptions(Options):
    sets: TableFile = Field(None, description="Gene sets by symbol: a GMT file, or a table of `set` and `gene`")
    min_genes: int = Field(5, ge=1, description="Fewest tested genes of a set")
    max_genes: int = Field(2000, ge=1, description="Most tested genes of a set")


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="enrichment",
        kind="follow-up",
        description="Gene sets that are rich in each engine's hits, allowing for the genes' numbers of probes",
        citation="Maksimovic J et al. (2021) Gene set enrichment analysis for genome-wide DNA methylation data. "
        "Genome Biology 22:173",
        contract=1,
        options=EnrichmentOptions,
    )


@hookimpl
def epiloom_plan(options: EnrichmentOptions) -> Needs:
    if options.min_genes > options.max_genes:
        raise InputError("--enrichment.min_genes is above --enrichment.max_genes.")
    tables = {"sites.tsv.gz": COLUMNS, "regions.tsv": [*COLUMNS, "n_cpgs"]}
    return Needs(tables=tables, counts=True, genes=options.sets is not None)


@hookimpl
def epiloom_follow(results: dict[str, Tables], options: EnrichmentOptions, run: Run, files: Tables) -> Result:
    return follow(results, files, options, run)
