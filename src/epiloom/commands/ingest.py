"""epiloom-ingest."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from epiloom.commands.task import OUT, executable, named, parts, staged, threads
from epiloom.parallel import each
from epiloom.problems import Problems

if TYPE_CHECKING:
    from epiloom.cohort import Plan


def _plan(with_files: bool = False) -> Plan:
    from epiloom.cohort import Plan

    plan = Plan.model_validate_json(Path("plan.json").read_bytes())
    return plan.model_copy(update={"files": staged(plan.files)}) if with_files else plan


def matrix() -> None:
    """Read a matrix, check it, and write it as blocks and samples."""
    from epiloom.steps import ingest

    OUT.mkdir(exist_ok=True)
    ingest.ingest(_plan(with_files=True), OUT, threads())


@click.command()
@click.argument("rows", nargs=-1, type=int)
@click.option("--absent", multiple=True, type=int, help="A row whose file does not exist")
def read(rows: tuple[int, ...], absent: tuple[int, ...]) -> None:
    """Read the files of the samples in these rows of the plan's sheet."""
    from epiloom.steps import assemble

    plan = _plan()
    samples = [plan.sheet.samples[row] for row in (*rows, *absent)]
    files = {name: named(Path("files", str(n)), plan.sample_files[name]) for n, name in enumerate(samples, 1)}
    problems = Problems()
    for name, file in files.items():
        with problems.gathered():
            assemble.read(plan, name, file, OUT)
    problems.stop()


def lay_out() -> None:
    """Settle the cohort's CpGs and cuts from all samples' calls, and run QC."""
    from epiloom.steps import assemble

    OUT.mkdir(exist_ok=True)
    assemble.lay_out(_plan(with_files=True), parts(), OUT, threads())


def split() -> None:
    """Cut each sample's calls into a piece for every part of the genome."""
    from epiloom.steps import assemble

    plan = _plan()
    each(lambda calls: assemble.split(plan, Path("layout.zip"), calls, OUT), Path("calls").iterdir(), threads())
    # A folder for each part, so that Nextflow tracks batches by parts and not samples by parts.
    for piece in list(OUT.glob("pieces/*.npy")):
        folder = piece.with_name(piece.name.partition(".")[0])
        folder.mkdir(exist_ok=True)
        piece.rename(folder / piece.name)


def assemble() -> None:
    """Join all samples' pieces of one part of the genome into blocks."""
    from epiloom.cohort import Cohort
    from epiloom.steps import assemble

    cohort = Cohort.model_validate_json(Path("cohort.json").read_bytes())
    (part,) = Path("part").iterdir()
    assemble.assemble(_plan(), cohort, part, parts(), OUT, threads())


main = executable("Read and check the input, and cut it into blocks.", matrix, read, lay_out, split, assemble)
