"""Step: collect a run into report.html, run.json and the tables that span engines."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from epiloom.engines import plugins
from epiloom.errors import InputError
from epiloom.ingest.cohort import Cohort
from epiloom.planning.run_plan import RunPlan
from epiloom.report.consensus import consensus
from epiloom.report.multiqc import write_multiqc
from epiloom.report.overview import overview
from epiloom.report.record import record
from epiloom.report.run_page import run_page
from epiloom.report.study import Study, load_study
from epiloom.report.tracks import write_tracks
from epiloom.runtime.publish import RECORD
from epiloom.support import store
from epiloom.support.outputs import file_names, write_table
from epiloom.support.parallel import cores
from epiloom.support.workspace import Workspace


def collect(work: Workspace, threads: int) -> None:
    """Also writes summary.json: the closing lines, and the tables and records that a calling pipeline is given."""
    folder, launch = work.folder, work.folder / "launch.json"
    plan, cohort = (
        RunPlan.model_validate_json((folder / "run-plan.json").read_bytes()),
        Cohort.load(folder / "cohort.json"),
    )
    finder = folder / "finder.zip" if (folder / "finder.zip").exists() else None
    elsewhere = {name: each for path in work.files("checksums") for name, each in json.loads(path.read_bytes()).items()}
    launched = json.loads(launch.read_bytes()) if launch.exists() else {}
    summary = report(
        plan, cohort, finder, folder / "qc.zip", work.files("finished"), folder / "results", launched, elsewhere
    )
    index: dict[str, list] = {"summary": summary, "tables": [], "records": []}
    samples = {f"json/{file}.json": name for name, file in file_names(cohort.sheet.samples).items()}
    for file in sorted(elsewhere):
        engine, _, inside = file.partition("/")
        if inside in samples:
            index["records"].append({"engine": engine, "file": file, "sample": samples[inside]})
        elif file.endswith((".tsv", ".bed", ".gz")):
            index["tables"].append({"engine": engine, "file": file})
    (folder / "summary.json").write_text(json.dumps(index))


def report(
    plan: RunPlan,
    cohort: Cohort,
    finder: Path | None,
    qc: Path,
    results: Sequence[Path],
    outdir: Path,
    launch: Mapping[str, Any] = {},
    elsewhere: Mapping[str, str] = {},
) -> list[str]:
    """`results` are the files that each engine's finish step wrote, `finder` the finder's `Context.about`, and
    `outdir` holds the engines' folders.

    Under Nextflow those stay with their tasks, and `elsewhere` has the checksum of each file in them.
    `launch` is what only Nextflow knows: its version as `nextflow`, and each step's image as `images`.
    Returns the lines of the closing summary.
    """
    study = load_study(plan, cohort, finder, qc, list(results))
    if study.tests and all(test.n_tested == 0 for test in study.tests):
        raise InputError(_nothing_tested(study))
    write_table(outdir / "qc" / "samples.tsv", study.checks)
    loci = pd.DataFrame()
    if study.tests:
        write_table(outdir / "consensus.tsv", loci := consensus(study))
    top = overview(study, loci)
    write_multiqc(study, top, outdir / "multiqc")
    facts = record(study, launch)
    written = {*elsewhere, *(path.relative_to(outdir).as_posix() for path in outdir.glob("*/*"))}
    write_tracks(study, written, outdir / "tracks")
    (outdir / "report.html").write_text(run_page(study, top, loci, facts, written), encoding="utf-8")
    outputs = {**elsewhere, **store.checksums(outdir, cores())}
    facts |= {"warnings": top.attention, "outputs": dict(sorted(outputs.items()))}
    (outdir / RECORD).write_text(json.dumps(facts, indent=1) + "\n")
    return [f"{name}: {found}" for name, found in top.found.items()] + [f"Warning: {line}" for line in top.attention]


def _nothing_tested(study: Study) -> str:
    """An empty table would read as if the groups were alike."""
    settings, chosen = study.plan.settings, [test.job.name for test in study.tests]
    cause = "too few of them lie close together and vary together to form a region"
    if len(failed := pd.concat([test.regions["status"] for test in study.tests])):
        cause = f"no region could be fitted ({failed.mode()[0]})"
    elif settings.regions:
        cause = f"no interval of --regions holds one. Check that they are on {settings.genome}"
    if "sex chromosomes" in study.cohort.facts:
        cause += ". X and Y were left out, since the samples may differ in sex; --sex_chromosomes true keeps them"
    instead = []
    for name in plugins.installed().keys() - set(chosen):
        with suppress(InputError):  # a broken plugin affects only the runs that name it
            instead += [name] * plugins.load(name).engine.per_cpg
    advice = f" To test each CpG on its own, use --engines {min(instead)}." if instead else ""
    return f"None of the {study.cohort.run.n_cpgs:,} CpGs was tested by {', '.join(chosen)}: {cause}.{advice}"
