"""A test of every CpG, and regions wherever the data show them."""

lazy from pandas import DataFrame

from epiloom import Engine, InputError, Needs, Run, hookimpl
from epiloom_sites.options import SitesOptions
lazy from epiloom import Arrays, Block, Design, Result, Tables
lazy from epiloom_sites.cpgs import table
lazy from epiloom_sites.report import summarise
lazy from epiloom_sites.rounds import learn, part, survey
lazy from epiloom_sites.scan import checked, find_regions
lazy from epiloom_sites.shown import pick

TABLE = "sites.tsv.gz"
FOR_TABLE = ["cpgs effect", "cpgs unit_se"]


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="sites",
        kind="region-test",
        description="A test of every CpG, and regions wherever the data show them",
        citation="Smyth (2004). Linear models and empirical Bayes methods for assessing differential expression in "
        "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3:3",
        contract=1,
        options=SitesOptions,
        subjects=True,
        interactions=True,
        per_cpg=True,
    )


@hookimpl
def epiloom_plan(design: Design, options: SitesOptions) -> Needs:
    if options.published and design.subject is not None and not _pairs(design):
        raise InputError(
            "--sites.method published takes --subject only for pairs that differ in the phenotype, as limma's "
            "paired test does. The default method takes any related samples."
        )
    return Needs(regions=False, gap=options.gap, counts=not options.published, large_tables=[TABLE], surveyed=FOR_TABLE)


def _pairs(design: Design) -> bool:
    """Whether each subject has two samples, which differ in the phenotype."""
    assert design.subject is not None
    pairs: dict[int, list[list[float]]] = {}
    for subject, row in zip(design.subject.tolist(), design.phenotype.tolist(), strict=True):
        pairs.setdefault(subject, []).append(row)
    return all(len(rows) == 2 and rows[0] != rows[1] for rows in pairs.values())


@hookimpl
def epiloom_survey(block: Block, design: Design, options: SitesOptions, run: Run) -> Arrays:
    return survey(block, design, options, run)


@hookimpl
def epiloom_learn(rows: Arrays, design: Design, options: SitesOptions, run: Run) -> Arrays:
    return learn(rows, design, options, run)


@hookimpl
def epiloom_fit(block: Block, learned: Arrays, design: Design, options: SitesOptions, run: Run) -> DataFrame:
    return find_regions(block, design, learned["window priors"], options, run)


@hookimpl
def epiloom_gather(regions: DataFrame, design: Design, run: Run) -> DataFrame:
    return checked(regions, design, run)


@hookimpl
def epiloom_detail(
    block: Block, learned: Arrays, surveyed: Arrays, design: Design, options: SitesOptions, run: Run
) -> Tables:
    rows = table(block, design, part(surveyed, "cpgs"), learned, options.published, run.fdr)
    return {TABLE: rows, **pick(rows, block, design, learned)}


@hookimpl
def epiloom_report(tables: Tables, learned: Arrays, design: Design, options: SitesOptions, run: Run) -> Result:
    return summarise(tables, learned, design, options, run)
