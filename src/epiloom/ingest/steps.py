"""Ingest's steps as the schedule calls them: each finds its files in the workspace, and writes beside them.

N numbers a sample, P a part of the genome, C a chunk of a matrix's rows, G a group of samples and B a block.
"""

import shutil
from collections.abc import Iterator

from epiloom.ingest.cohort import Cohort, Plan
from epiloom.support.workspace import Workspace
lazy from epiloom.ingest import assemble as assembling
lazy from epiloom.ingest import files, layout, regrouping
lazy from epiloom.ingest.matrix import ingest
lazy from epiloom.readers.stored import Stored, open_calls


def call_names(plan: Plan) -> Iterator[tuple[str, str, str, str]]:
    """Each per-sample file's name in the schedule, its sample, its part ("" for the sample's own) and its address."""
    for row, sample in enumerate(plan.sheet.samples if plan.sample_files else []):
        for part, address in ({"": plan.sample_files[sample]} | plan.extra_files.get(sample, {})).items():
            yield f"calls/{row:05}.{part}", sample, part, address


def _plan(work: Workspace) -> Plan:
    """With the files that are here in place of their addresses."""
    plan = Plan.model_validate_json((work.folder / "plan.json").read_bytes())
    plan.files = work.local("ingest", plan.files)
    for name, sample, part, address in list(call_names(plan)):
        if part:
            plan.extra_files[sample][part] = work.inputs.get(name, address)
        else:
            plan.sample_files[sample] = work.inputs.get(name, address)
    return plan


def _cohort(work: Workspace, name: str = "cohort.json") -> Cohort:
    return Cohort.load(work.folder / name)


def _calls(work: Workspace) -> list[Stored]:
    return open_calls(work.files("sites"), work.files("values"))


def matrix(work: Workspace, threads: int) -> None:
    """cohort.json, qc.zip, targets.zip, annotation.zip; then blocks/B and samples/N, or else chunks/C and parts/P."""
    ingest(_plan(work), work.folder, threads, apart=not work.whole)


def scatter(work: Workspace, threads: int) -> None:
    """tiles/P.C"""
    for chunk in work.files("chunks"):
        regrouping.scatter(_cohort(work), work.folder / "routes.zip", chunk, work.folder)


def arrange(work: Workspace, threads: int) -> None:
    """blocks/B, columns/G.B"""
    for part in work.files("parts"):
        regrouping.arrange(_plan(work), _cohort(work), part, work.files("tiles", part.stem), work.folder, threads)


def join(work: Workspace, threads: int) -> None:
    """samples/N"""
    for group in work.keys("columns"):
        regrouping.join(_cohort(work), work.folder / "sites.zip", work.files("columns", group), work.folder, threads)


def read(work: Workspace, threads: int) -> None:
    """sites/N, values/N, and probes/N.CHECKSUM for the batch"""
    plan, keys = _plan(work), work.keys("calls")
    samples = plan.sheet.samples
    files.read(plan, {samples[int(key)]: plan.sample_files[samples[int(key)]] for key in keys}, work.folder, threads)
    for path in work.files("probes"):
        path.rename(path.with_name(f"{keys[0]}.{path.name}"))


def merge(work: Workspace, threads: int) -> None:
    """merged.zip, draft.json, targets.zip, annotation.zip"""
    lists = {path.suffixes[0]: path for path in work.files("probes")}  # mostly all batches have the same
    layout.merge(_plan(work), _calls(work), list(lists.values()), work.folder, threads)


def tally(work: Workspace, threads: int) -> None:
    """tallies/N"""
    merged = work.folder / "merged.zip"
    layout.tally(_plan(work), _cohort(work, "draft.json"), merged, _calls(work), work.folder, threads)


def lay_out(work: Workspace, threads: int) -> None:
    """layout.zip, parts/P"""
    merged, targets = work.folder / "merged.zip", work.folder / "targets.zip"
    layout.lay_out(_plan(work), _cohort(work, "draft.json"), merged, targets, work.files("tallies"), work.folder)


def split(work: Workspace, threads: int) -> None:
    """samples/N, tiles/P.N, checks/N"""
    merged, laid_out = work.folder / "merged.zip", work.folder / "layout.zip"
    assembling.split(_plan(work), merged, laid_out, _calls(work), work.folder, threads)
    for folder in files.FOLDERS:  # a cohort of genomes fills a disk
        shutil.rmtree(work.folder / folder)


def check(work: Workspace, threads: int) -> None:
    """cohort.json, qc.zip"""
    assembling.check(_plan(work), work.folder / "layout.zip", work.files("checks"), work.folder)


def assemble(work: Workspace, threads: int) -> None:
    """blocks/B"""
    for part in work.files("parts"):
        tiles = work.files("tiles", part.stem)
        assembling.assemble(_plan(work), _cohort(work), part, tiles, work.folder, threads)
        for tile in tiles:
            tile.unlink()
