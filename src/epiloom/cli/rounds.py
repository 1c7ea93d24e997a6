"""The rounds that engines of several kinds share."""

from functools import partial
from pathlib import Path

from epiloom.cli.task import RESULTS, for_each, list_results, parts, staged
lazy from epiloom.engines import blocks, samples
lazy from epiloom.engines.jobs import Job
lazy from epiloom.engines.work import Work, open_work
lazy from epiloom.ingest.cohort import Cohort

TRAINED, RESULT = Path("trained"), Path("result.zip")


def opened() -> Work:
    job = Job.model_validate_json(Path("job.json").read_bytes())
    cohort = Cohort.load(Path("cohort.json"))
    return open_work(cohort, job.model_copy(update={"files": staged(job.files)}))


def learned(work: Work) -> Path | None:
    return Path("learned.zip") if work.job.surveys and not work.job.stored else None


def _regions(work: Work) -> Path | None:
    return Path("regions") if work.job.needs.regions else None


def survey() -> None:
    """Collect from each block what the priors need."""
    work = opened()
    for_each("blocks", partial(blocks.survey, work, _regions(work)))


def learn() -> None:
    """Learn priors from the surveys of all blocks."""
    blocks.learn(opened(), parts(), Path("learned.zip"))


def fit() -> None:
    """Fit each block."""
    work = opened()
    for_each("blocks", partial(blocks.fit, work, _regions(work), learned(work)))


def train() -> None:
    """Build the model, or accept the stored one."""
    work = opened()
    samples.train(work, parts(), learned(work), TRAINED)


def apply() -> None:
    """Apply the model to each sample."""
    work = opened()
    for_each("samples", partial(samples.apply, work, samples.open_model(work, TRAINED), RESULTS))
    list_results()


def finish() -> None:
    """Write the tables that span samples, and the engine's part of the report."""
    samples.finish(opened(), TRAINED, parts(), RESULTS, RESULT)
    list_results()
