"""The rounds that engines of several kinds share."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from epiloom.commands.task import RESULTS, for_each, list_results, parts, staged

if TYPE_CHECKING:
    from epiloom.steps.work import Work

TRAINED, RESULT = Path("trained"), Path("result.zip")


def opened() -> Work:
    from epiloom.cohort import Cohort
    from epiloom.jobs import Job
    from epiloom.steps.work import open_work

    job = Job.model_validate_json(Path("job.json").read_bytes())
    cohort = Cohort.load(Path("cohort.json"))
    return open_work(cohort, job.model_copy(update={"files": staged(job.files)}))


def learned(work: Work) -> Path | None:
    return Path("learned.zip") if work.job.surveys and not work.job.stored else None


def _regions(work: Work) -> Path | None:
    return Path("regions") if work.job.needs.regions else None


def survey() -> None:
    """Collect from each block what the priors need."""
    from epiloom.steps import blocks

    work = opened()
    for_each("blocks", partial(blocks.survey, work, _regions(work)))


def learn() -> None:
    """Learn priors from the surveys of all blocks."""
    from epiloom.steps import blocks

    blocks.learn(opened(), parts(), Path("learned.zip"))


def fit() -> None:
    """Fit each block."""
    from epiloom.steps import blocks

    work = opened()
    for_each("blocks", partial(blocks.fit, work, _regions(work), learned(work)))


def train() -> None:
    """Build the model, or accept the stored one."""
    from epiloom.steps import samples

    work = opened()
    samples.train(work, parts(), learned(work), TRAINED)


def apply() -> None:
    """Apply the model to each sample."""
    from epiloom.steps import samples

    work = opened()
    for_each("samples", partial(samples.apply, work, samples.open_model(work, TRAINED), RESULTS))
    list_results()


def finish() -> None:
    """Write the tables that span samples, and the engine's part of the report."""
    from epiloom.steps import samples

    samples.finish(opened(), TRAINED, parts(), RESULTS, RESULT)
    list_results()
