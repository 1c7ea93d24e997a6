"""An engine opened for a run: what its hooks are given, and where their answers go."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from epiloom.contract import Options, Run
from epiloom.data import Block, Model, Result, Sample, SampleResult, Tables
from epiloom.design import Design, build_design, check_design, with_covariates
from epiloom.engines import plugins
from epiloom.engines.files import open_files
from epiloom.engines.jobs import check_options
from epiloom.ingest.annotation import annotate
from epiloom.ingest.cohort import Cohort
from epiloom.planning.jobs import Job
from epiloom.support import store
from epiloom.support.libraries import libraries
from epiloom.support.outputs import file_names, join_tables, read_table, write_table
from epiloom.support.workspace import Workspace
lazy from epiloom.stats.thinning import thin_counts


@dataclass
class Context:
    """On a run's files. `epiloom.analyse` has a subclass that keeps everything in memory."""

    job: Job
    design: Design
    options: Options
    run: Run
    files: Tables
    work: Workspace
    _kept: dict[str, Any] = field(default_factory=dict, init=False)
    _lock: RLock = field(default_factory=RLock, init=False)

    def call(self, hook: str, **arguments: Any) -> Any:
        """The hook's answer, or None if the engine does not implement it."""
        shared = {"design": self.design, "options": self.options, "run": self.run, "files": self.files}
        return plugins.load(self.job.name).call(hook, **shared | arguments)

    def own(self, name: str) -> str:
        return f"engines/{self.job.name}/{name}"

    def once[T](self, name: str, make: Callable[[], T]) -> T:
        """What all of a step's threads share."""
        with self._lock:
            if name not in self._kept:
                self._kept[name] = make()
            return self._kept[name]

    def shared(self, name: str) -> dict[str, Any]:
        return self.once(name, lambda: self.work.load(name))

    @property
    def learned(self) -> dict[str, Any]:
        return self.shared(self.own("learned.zip"))

    @property
    def cohort(self) -> Cohort:
        return self.once("cohort", lambda: Cohort.load(self.work.folder / "cohort.json"))

    @property
    def results(self) -> Path:
        return self.work.folder / "results" / self.job.name

    def block(self, key: str) -> Block:
        """The CpGs and samples of a block that this engine may see."""
        cohort, tests = self.cohort, self.job.kind in ("finder", "region-test", "follow-up")
        block = store.load_block(self.work.folder / "blocks" / f"{key}.arrow", tests, **self._asked())
        if tests and (untested := block.sites["chrom"].isin(cohort.untested).to_numpy()).any():
            block = block.take(np.flatnonzero(~untested))
        if len(self.design.samples) < len(cohort.sheet.samples):
            block = block.keep_samples(np.isin(cohort.sheet.samples, self.design.samples))
        if block.coverage is None or self.job.needs.counts:
            return block
        block = replace(block, values=np.where(block.coverage >= cohort.min_coverage, block.values, np.nan))
        return thin_counts(block, self.design, self.run.seed) if tests else block

    def samples(self, key: str) -> list[Sample]:
        wanted = set(self.design.samples)
        found = store.load_samples(self.work.folder / "samples" / f"{key}.arrow", **self._asked())
        return [sample for sample in found if sample.name in wanted]

    def _asked(self) -> dict[str, bool]:
        return {"masked": self.job.needs.masked, "signals": self.job.needs.signals}

    def annotate(self, regions: pd.DataFrame) -> pd.DataFrame:
        return annotate(regions, self.shared("annotation.zip"))

    def others_tables(self) -> dict[str, Tables]:
        """The columns that a follow-up asked for, of each engine that wrote such a table."""
        found: dict[str, Tables] = {}
        for name, columns in self.job.needs.tables.items():
            for engine in self.job.follows:
                if (path := self.work.folder / "results" / engine / name).exists():
                    found.setdefault(engine, {})[name] = read_table(path, columns)
        return found

    def stored_model(self) -> Model:
        return store.load_model(Path(self.job.stored or ""), self.job.name)

    def keep_model(self, model: Model) -> None:
        path = self.work.folder / self.own("model")
        self.work.save(self.own("private.zip"), model.private)
        if self.job.stored:
            shutil.copyfile(self.job.stored, path)
        else:
            store.save_model(path, self.job.name, model)

    def kept_model(self) -> Model:
        """A new model is read back too, so that it gives what it will give in later runs."""
        model = store.load_model(self.work.folder / self.own("model"), self.job.name)
        return replace(model, private=self.work.load(self.own("private.zip")))

    def keep_sample(self, name: str, result: SampleResult) -> dict[str, Any]:
        """Write the sample's own files, and return its whole record."""
        file = self.once("file names", lambda: file_names(self.cohort.sheet.samples))[name]
        for pattern, table in result.files.items():
            write_table(self.results / pattern.format(file), table)
        record = {"sample": name, "engine": self.job.name, "genome": self.run.genome, **result.record}
        (self.results / "json").mkdir(parents=True, exist_ok=True)
        text = to_json(record, indent=1, inf_nan_mode="null", fallback=lambda value: value.tolist())
        (self.results / "json" / f"{file}.json").write_bytes(text)
        return record

    def keep_rows(self, name: str, key: str, rows: pd.DataFrame) -> None:
        """A block's rows of a large table. Gzip files can be joined as they are, so only the first has a header."""
        write_table(self.work.folder / self.own(f"large/{key}.{name}"), rows, header=int(key) == 1)

    def about(self) -> dict[str, Any]:
        """For the run's record: the job, and the versions that it ran on here."""
        return {"job": self.job.model_dump(mode="json"), "libraries": libraries(plugins.load(self.job.name).package)}

    def finish(self, result: Result, **extra: Any) -> None:
        """Write the engine's results into its folder, and all that the report shows of them into `finished`."""
        self.results.mkdir(parents=True, exist_ok=True)
        for name, table in result.tables.items():
            write_table(self.results / name, table)
        join_tables(self.work.files(self.own("large")), self.results)
        if (model := self.work.folder / self.own("model")).exists():
            shutil.copyfile(model, self.results / (self.job.stores or "model"))
        words = {"summary": result.summary, "methods": result.methods, "warnings": result.warnings}
        sections = {"sections": [section.model_dump(mode="json") for section in result.sections]}
        domains = {f"domains/{name}": table for name, table in result.domains.items()}
        beds = {f"beds/{name}": table for name, table in result.tables.items() if name.endswith(".bed")}
        self.work.save(f"finished/{self.job.name}.zip", self.about() | words | sections | domains | beds | extra)


def open_context(name: str, work: Workspace) -> Context:
    job = Job.model_validate_json((work.folder / "jobs" / f"{name}.json").read_bytes())
    job.files = work.local(name, job.files)
    cohort, engine = Cohort.load(work.folder / "cohort.json"), plugins.load(name).engine
    # A screen still owes a sample that failed QC its no-call.
    sheet = cohort.sheet.keep(
        each for each in cohort.sheet.samples if job.kind == "screen" or each not in cohort.excluded
    )
    design = build_design(sheet, cohort.roles)
    if job.adjusted_for:
        design = with_covariates(
            design, {each: work.load(f"covariates/{each}.zip")["columns"] for each in job.adjusted_for}
        )
        if job.kind == "region-test":
            check_design(design)
    return Context(
        job,
        design,
        check_options(engine, job.options),
        job.run(cohort),
        open_files(engine, job.files, cohort.chromosomes, cohort.run.genome),
        work,
    )
