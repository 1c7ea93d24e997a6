"""`epiloom run`: the steps in order, on one machine. Retries, resume and scheduling are Nextflow's job.

The steps after the plan are imported lazily, so that a rejected input is answered at once.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

lazy from threadpoolctl import threadpool_limits

from epiloom.planning import params
from epiloom.planning.plan import plan
from epiloom.runtime.progress import Progress, silent
from epiloom.runtime.publish import staging
from epiloom.support.parallel import cores, each
lazy from epiloom.engines import blocks, dmr, regions, samples
lazy from epiloom.engines.jobs import Job
lazy from epiloom.engines.work import Work, open_work
lazy from epiloom.ingest import files
lazy from epiloom.ingest import matrix as ingest
lazy from epiloom.ingest.cohort import Cohort
lazy from epiloom.planning.schedule import RunPlan
lazy from epiloom.report import collect as report
lazy from epiloom.support import store

Step = Callable[[Path, Path], None]  # from one part's file to another
FanOut = Callable[[str, Step, Iterable[Path]], list[Path]]


@dataclass(frozen=True)
class Finished:
    outdir: Path
    summary: list[str]

    @property
    def report(self) -> Path:
        return self.outdir / "report.html"


def run(**options: Any) -> Finished:
    """Run with the command line's options. An engine's go in a dictionary: `NAME={"method": "published"}`."""
    given = {key: str(value) if isinstance(value, Path) else value for key, value in params.merge(options).items()}
    return run_params(params.with_home(given))


def run_params(given: params.Params, progress: Progress = silent) -> Finished:
    planned, jobs = plan(given)
    outdir = Path(planned.settings.outdir)
    with staging(outdir, planned.outputs) as (scratch, results):
        return Finished(outdir, _steps(planned, jobs, scratch, results, progress))


def _steps(planned: RunPlan, jobs: list[Job], scratch: Path, results: Path, progress: Progress) -> list[str]:
    threads = planned.settings.threads or cores()
    with threadpool_limits(1):  # our threads are the parallelism; BLAS's own would change the last bits
        progress("Reading the input", 0, 1)
        (files if planned.sample_files else ingest).ingest(planned, scratch, threads)
        cohort = Cohort.load(scratch / "cohort.json")
        finder = None
        for job in jobs:
            work = open_work(cohort, job)
            fan_out = _fan_out(job.name, scratch, threads, progress)
            if job.kind == "finder":
                finder = scratch / job.name
                store.save(scratch / "finder.zip", work.about())
                fan_out("find", partial(regions.find, work, scratch / "targets.zip"), _parts(scratch, "blocks"))
            else:
                found = finder / "find" if finder and job.needs.regions else None
                _engine(work, found, scratch, results, fan_out)
        progress("Writing the report", 0, 1)
        finished = [scratch / job.name / "result.zip" for job in jobs if job.kind != "finder"]
        return report.report(planned, cohort, finder and scratch / "finder.zip", scratch / "qc.zip", finished, results)


def _engine(work: Work, found: Path | None, scratch: Path, results: Path, fan_out: FanOut) -> None:
    job, own = work.job, scratch / work.job.name
    learned, rows = None, []

    if job.kind == "segmenter" and not job.stored:
        rows = fan_out("pool", partial(samples.pool, work), _parts(scratch, "samples"))
    elif not job.stored:
        parts = _parts(scratch, "blocks")
        if job.surveys:
            learned = own / "learned.zip"
            surveys = fan_out("survey", partial(blocks.survey, work, found), parts)
            blocks.learn(work, surveys, learned)
        rows = fan_out("fit", partial(blocks.fit, work, found, learned), parts)
    if job.kind == "region-test":
        dmr.gather(work, rows, learned, own / "gathered.zip")
        details = fan_out("detail", partial(dmr.detail, work, store.load(own / "gathered.zip")), parts)
        dmr.finish(work, own / "gathered.zip", details, scratch / "annotation.zip", results, own / "result.zip")
    else:
        samples.train(work, rows, learned, own / "trained")
        model = samples.open_model(work, own / "trained")
        parts = _parts(scratch, "samples")
        applied = fan_out("apply", partial(samples.apply, work, model, results), parts)
        samples.finish(work, own / "trained", applied, results, own / "result.zip")


def _parts(scratch: Path, kind: str) -> list[Path]:
    return sorted((scratch / kind).glob("*.arrow"))


def _fan_out(engine: str, scratch: Path, threads: int, progress: Progress) -> FanOut:
    def fan_out(name: str, step: Step, parts: Iterable[Path]) -> list[Path]:
        outs = {part: scratch / engine / name / f"{part.stem}.zip" for part in parts}
        done: list[Path] = []

        def one(part: Path) -> None:
            step(part, outs[part])
            done.append(part)
            progress(f"{engine}: {name}", len(done), len(outs))

        progress(f"{engine}: {name}", 0, len(outs))
        each(one, outs, threads)
        return list(outs.values())

    return fan_out
