"""An engine, opened for a step on a cohort."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from epiloom.data import Block, Result, Sample
from epiloom.design import build_design
from epiloom.engines import plugins
from epiloom.engines.files import open_files
from epiloom.engines.jobs import Job, check_options
from epiloom.engines.rounds import Task
from epiloom.ingest.cohort import Cohort
from epiloom.support import store
from epiloom.support.libraries import libraries
from epiloom.support.outputs import write_table
lazy from epiloom.ingest.counts import thin_counts


@dataclass(frozen=True)
class Work:
    cohort: Cohort
    job: Job
    task: Task

    def block(self, path: Path, regions: Path | None = None) -> Block:
        """The part of a block that this engine may see."""
        block = store.load_block(path, only_tested=self.job.kind != "screen")
        if block.coverage is not None and not self.job.needs.counts:
            block = replace(block, values=np.where(block.coverage >= self.cohort.min_coverage, block.values, np.nan))
        if self.job.kind == "screen":
            return block
        untested = block.sites["chrom"].isin(self.cohort.untested).to_numpy()
        if untested.any():
            block = block.take(np.flatnonzero(~untested))
        if self.cohort.excluded:
            kept = np.isin(self.cohort.sheet.samples, self.task.design.samples)
            coverage = None if block.coverage is None else block.coverage.compress(kept, axis=1)
            block = replace(block, values=block.values.compress(kept, axis=1), coverage=coverage)
        if block.coverage is not None and not self.job.needs.counts:
            block = thin_counts(block, self.task.design, self.cohort.run.seed)
        return replace(block, regions=store.load(regions / f"{path.stem}.zip")["regions"]) if regions else block

    def samples(self, path: Path) -> list[Sample]:
        wanted = set(self.task.design.samples)
        return [sample for sample in store.load_samples(path) if sample.name in wanted]

    def about(self) -> dict[str, Any]:
        """For the run's record: the job, and the versions that it ran on here."""
        return {"job": self.job.model_dump(mode="json"), "libraries": libraries(self.task.plugin.package)}

    def finish(self, result: Result, outdir: Path, out: Path, **extra: Any) -> None:
        """Write the engine's tables into its folder, and all that the report shows of it into `out`."""
        for name, table in result.tables.items():
            write_table(outdir / self.job.name / name, table)
        summary = self.about() | {
            "summary": result.summary,
            "methods": result.methods,
            "warnings": result.warnings,
            "sections": [section.model_dump(mode="json") for section in result.sections],
        }
        store.save(out, summary | {f"domains/{name}": table for name, table in result.domains.items()} | extra)


def open_work(cohort: Cohort, job: Job) -> Work:
    """Load the engine, and open the files that its options name."""
    plugin = plugins.load(job.name)
    sheet = cohort.sheet
    if job.kind != "screen":
        sheet = sheet.keep(name for name in sheet.samples if name not in cohort.excluded)
    files = open_files(plugin.engine, job.files)
    options = check_options(plugin.engine, job.options)
    return Work(cohort, job, Task(plugin, build_design(sheet, cohort.roles), options, job.run(cohort), files))
