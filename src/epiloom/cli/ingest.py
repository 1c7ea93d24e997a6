"""epiloom-ingest."""

from pathlib import Path

import click

from epiloom.cli.task import OUT, copies, executable, numbered, parts, staged, threads
lazy from epiloom.ingest import assemble as assembling
lazy from epiloom.ingest import files, layout, regrouping
lazy from epiloom.ingest import matrix as ingest
lazy from epiloom.ingest.cohort import Cohort, Plan
lazy from epiloom.readers.stored import Stored, open_calls

MERGED, LAYOUT = Path("merged.zip"), Path("layout.zip")


def _plan(with_files: bool = False) -> Plan:
    OUT.mkdir(exist_ok=True)
    plan = Plan.model_validate_json(Path("plan.json").read_bytes())
    return plan.model_copy(update={"files": staged(plan.files)}) if with_files else plan


def _cohort() -> Cohort:
    return Cohort.load(Path("cohort.json"))


def _calls() -> list[Stored]:
    return open_calls(parts("sites"), parts("values"))


@click.command()
@click.option("--apart", is_flag=True, help="Leave blocks and samples to `scatter`, `arrange` and `join`")
def matrix(apart: bool) -> None:
    """Read a matrix, check it, and write it as blocks and samples."""
    ingest.ingest(_plan(with_files=True), OUT, threads(), apart)


def scatter() -> None:
    """Cut a slab of a matrix's rows into a piece for each part of the genome."""
    (slab,) = Path("slab").iterdir()
    regrouping.scatter(_cohort(), Path("routes.zip"), slab, OUT)


def arrange() -> None:
    """Put one part's rows in order as blocks, and cut them into a piece for each group of samples."""
    regrouping.arrange(_plan(), _cohort(), Path("part.zip"), list(Path("pieces").iterdir()), OUT, threads())


def join() -> None:
    """Join all pieces of one group into samples."""
    regrouping.join(_cohort(), Path("sites.zip"), list(Path("pieces").iterdir()), OUT, threads())


@click.command()
@click.argument("rows", nargs=-1, type=int)
@click.option("--absent", multiple=True, type=int, help="A row whose file does not exist")
@click.option("--whole", is_flag=True, help="These are all the samples, so go on to blocks and samples")
def read(rows: tuple[int, ...], absent: tuple[int, ...], whole: bool) -> None:
    """Read the files of the samples in these rows of the plan's sheet."""
    plan = _plan(with_files=whole)
    samples = [plan.sheet.samples[row] for row in (*rows, *absent)]
    local = dict(zip(samples, copies("calls", [plan.sample_files[name] for name in samples]), strict=True))
    if whole:
        files.ingest(plan.model_copy(update={"sample_files": local}), OUT, threads())
    else:
        files.read(plan, local, OUT, threads())


def merge() -> None:
    """Find the CpGs that any sample has."""
    layout.merge(_plan(with_files=True), _calls(), numbered("probes"), OUT, threads())


def tally() -> None:
    """Count the samples of a batch that have a value at each CpG."""
    layout.tally(_plan(), _cohort(), MERGED, _calls(), OUT, threads())


def lay_out() -> None:
    """Choose the cohort's CpGs, and cut the genome."""
    layout.lay_out(_plan(), _cohort(), MERGED, Path("targets.zip"), numbered("tallies"), OUT)


def split() -> None:
    """Write a batch's samples, its share of QC, and a piece for each part of the genome."""
    assembling.split(_plan(), MERGED, LAYOUT, _calls(), OUT, threads())


def check() -> None:
    """Run QC, and write the cohort's record."""
    assembling.check(_plan(), LAYOUT, list(Path("checks").iterdir()), OUT)


def assemble() -> None:
    """Join all pieces of one part of the genome into blocks."""
    assembling.assemble(_plan(), _cohort(), Path("part.zip"), list(Path("pieces").iterdir()), OUT, threads())


main = executable(
    "Read and check the input, and cut it into blocks and samples.",
    *(matrix, scatter, arrange, join),
    *(read, merge, tally, lay_out, split, check, assemble),
)
