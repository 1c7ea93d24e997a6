"""All that the earlier steps left for the report."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from epiloom.data import Block, Tables
from epiloom.design import Design, build_design, with_covariates
from epiloom.ingest.cohort import Cohort, LeftOut
from epiloom.planning.jobs import Job
from epiloom.planning.run_plan import RunPlan
from epiloom.sections import Section
from epiloom.support import store


@dataclass(frozen=True)
class Finding:
    """What one engine found."""

    job: Job
    libraries: dict[str, str]
    summary: str
    methods: str
    warnings: list[str]
    sections: list[Section]
    domains: Tables
    regions: pd.DataFrame  # a region test's whole table; otherwise empty
    top: Block | None  # a region test's best regions, with their values
    verdicts: pd.DataFrame | None  # a screen's `sample`, `result` and `reason`
    n_tested: int | None = None  # the CpGs that a region test tested
    covariates: pd.DataFrame | None = None  # the columns that it gave the design
    large: Tables = field(default_factory=dict)  # by file name, what `by_gene` keeps of a large table of tests
    beds: list[pd.DataFrame] = field(default_factory=list)  # the BED files among its tables

    @property
    def published(self) -> bool:
        return self.job.options.get("method") == "published"

    @cached_property
    def hits(self) -> pd.DataFrame:
        return self.regions[self.regions["significant"].astype(bool)]

    @cached_property
    def untested(self) -> pd.DataFrame:
        rows = self.regions
        return rows[(rows["status"] != "ok") & rows["p"].isna() & rows["q"].isna() & ~rows["significant"]]


@dataclass(frozen=True)
class Study:
    plan: RunPlan
    cohort: Cohort
    finder: Job | None
    checks: pd.DataFrame  # QC's row for each sample
    qc: list[Section]
    findings: list[Finding]
    libraries: dict[str, dict[str, str]]  # of the steps and engines before the report

    @property
    def tests(self) -> list[Finding]:
        return [each for each in self.findings if each.job.kind == "region-test"]

    @property
    def jobs(self) -> list[Job]:
        """The plugins that did work: given regions leave the finder none."""
        finder = [self.finder] if self.finder and not self.plan.settings.regions else []
        return finder + [each.job for each in self.findings]

    @cached_property
    def design(self) -> Design:
        """As the region tests saw it."""
        sheet, excluded = self.cohort.sheet, self.cohort.excluded
        design = build_design(sheet.keep(name for name in sheet.samples if name not in excluded), self.cohort.roles)
        return with_covariates(design, {each.job.name: each.covariates for each in self.findings if each.job.adjusts})

    @property
    def levels(self) -> list[str]:
        """Of the phenotype, the baseline first; none if it is continuous or absent."""
        if self.tests:
            return list(self.design.levels)
        roles = self.cohort.roles
        cells = self.cohort.sheet.columns.get(roles.phenotype or "", []) if roles.baseline else []
        return sorted(set(filter(None, cells)), key=lambda level: (level != roles.baseline, level))

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """What ingest and QC dropped, and the regions that an engine could not test."""
        failed = [
            LeftOut(what="regions", reason=f"{test.job.name}: {status}", count=len(names), names=names[:5].tolist())
            for test in self.tests
            for status, names in test.untested.groupby("status")["region"].unique().items()
        ]
        return self.cohort.left_out + failed


def load_study(plan: RunPlan, cohort: Cohort, finder: Path | None, qc: Path, results: list[Path]) -> Study:
    """Engines come in the order of --engines, whatever order their tasks finished in."""
    checks = store.load(qc)
    order = [*plan.settings.engines, *(job.name for job in plan.jobs)]
    findings = sorted(map(_load_finding, results), key=lambda each: order.index(each.job.name))
    sections = [Section.model_validate(each) for each in checks["sections"]]
    libraries, job = {"plan": plan.libraries, "ingest": cohort.libraries}, None
    if about := store.load(finder):
        job = Job.model_validate(about["job"])
        libraries[job.name] = about["libraries"]
    libraries |= {each.job.name: each.libraries for each in findings}
    return Study(plan, cohort, job, checks["samples"], sections, findings, libraries)


def _load_finding(path: Path) -> Finding:
    items = store.load(path)
    top = Block(items["top/sites"], items["top/m"], "m", regions=items["top/regions"]) if "top/m" in items else None

    def below(folder: str) -> Tables:
        return {name.removeprefix(folder): item for name, item in items.items() if name.startswith(folder)}

    return Finding(
        job=Job.model_validate(items["job"]),
        libraries=items["libraries"],
        summary=items["summary"],
        methods=items["methods"],
        warnings=items["warnings"],
        sections=[Section.model_validate(each) for each in items["sections"]],
        domains=below("domains/"),
        regions=items.get("regions", pd.DataFrame()),
        top=top,
        verdicts=items.get("verdicts"),
        covariates=items.get("covariates"),
        n_tested=items.get("n_tested"),
        large=below("by_gene/"),
        beds=list(below("beds/").values()),
    )
