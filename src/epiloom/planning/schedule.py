"""What a run does, in order, as data. One loop walks it on one machine, and Nextflow feeds it to a map and a reduce.

Steps pass files by name within a workspace. In the tables here, `{engine}` stands for the engine's own folder. All
that a step writes below `results/` is published.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from epiloom.planning.jobs import Job

# Each is a map and then a reduce, in Nextflow's order. modules/analysis.nf has a line for each.
ROUNDS = [
    "read", "count", "split", "regroup", "covariates", "factors", "find", "survey", "fit", "detail", "follow", "report",
]  # fmt: skip


@dataclass(frozen=True)
class Step:
    round: str
    function: str  # module:name, below the package. It is imported by the task that runs it, and by no other
    over: str = ""  # the folder whose keys it maps over. With none it is a reduce, and runs once
    beside: list[str] = field(default_factory=list)  # folders of which a task gets the files with its own keys
    reads: list[str] = field(default_factory=list)  # files and folders that a task gets whole, if they exist
    weight: float = 1  # the work in a byte of what it maps over, beside that in a byte of a block
    intact: bool = False  # a task gets all that an earlier one wrote, since its files refer to each other
    hook: str = ""  # without which an engine skips this step
    need: str = ""  # likewise, a field of its `Needs`
    trains: bool = False  # a stored model replaces it
    group: str = ""  # steps of one group share a task if their input is small. An engine's is its name
    engine: str = ""
    executable: str = ""

    @property
    def name(self) -> str:
        return self.function.partition(":")[2]


@dataclass(frozen=True)
class EngineKind:
    executable: str
    hooks: list[str]  # that an engine must implement
    steps: list[Step]


LEARNED, MODEL = "{engine}/learned.zip", ["{engine}/model", "{engine}/private.zip"]
SURVEYING = [
    Step("survey", "engines.blocks:survey", "blocks", ["{finder}/find"], hook="survey", trains=True),
    Step("survey", "engines.blocks:learn", reads=["{engine}/survey"], hook="learn", trains=True),
]
APPLYING = [
    Step("fit", "engines.models:train", reads=["{engine}/rows", LEARNED]),
    Step("detail", "engines.models:apply", "samples", reads=MODEL, weight=2),
    Step("detail", "engines.models:finish", reads=[*MODEL, "{engine}/apply"]),
]
KINDS = {
    "covariate": EngineKind("dmr", ["survey", "estimate"], [
        Step("covariates", "engines.blocks:survey", "blocks"),
        Step("covariates", "engines.covariates:estimate", reads=["{engine}/survey"]),
    ]),
    "finder": EngineKind("regions", ["find"], [
        Step("find", "engines.finder:find", "blocks", reads=["targets.zip"]),
    ]),
    "region-test": EngineKind("dmr", ["fit"], [
        *SURVEYING,
        Step("fit", "engines.regions:fit", "blocks", ["{finder}/find"], [LEARNED]),
        Step("fit", "engines.regions:gather", reads=["{engine}/fit", LEARNED]),
        Step("detail", "engines.regions:detail", "blocks", ["{engine}/surveyed"], [
            "{engine}/selected.zip", LEARNED, "annotation.zip",
        ]),
        Step("detail", "engines.regions:tabulate", reads=[
            "{engine}/gathered.zip", "{engine}/detail", "{engine}/large", LEARNED, "annotation.zip",
        ]),
    ]),
    "segmenter": EngineKind("segment", ["pool", "train", "apply", "report"], [
        Step("fit", "engines.models:pool", "samples", weight=2, trains=True),
        *APPLYING,
    ]),
    "screen": EngineKind("screen", ["fit", "train", "apply", "report"], [
        *SURVEYING,
        Step("fit", "engines.models:fit", "blocks", reads=[LEARNED], trains=True),
        *APPLYING,
    ]),
    "follow-up": EngineKind("dmr", ["follow"], [
        Step("follow", "engines.follow_ups:count_genes", "blocks", reads=["annotation.zip"], need="genes"),
        Step("follow", "engines.follow_ups:follow", reads=["{engine}/genes"]),
    ]),
}  # fmt: skip

FROM_MATRIX = [
    Step("read", "ingest.steps:matrix", reads=["files/ingest"]),
    Step("count", "ingest.steps:scatter", "chunks", reads=["cohort.json", "routes.zip"]),
    Step("split", "ingest.steps:arrange", "parts", ["tiles"], ["cohort.json"]),
    Step("regroup", "ingest.steps:join", "columns", reads=["cohort.json", "sites.zip"]),
]
PROBE_FILES = [f"files/ingest/{option}" for option in ("manifest", "manifest_ids", "addresses", "arrays", "cpg_sites")]
FROM_FILES = [
    Step("read", "ingest.steps:read", "calls", reads=PROBE_FILES, weight=10),
    Step("read", "ingest.steps:merge", reads=["files/ingest", "sites", "probes"]),
    Step("count", "ingest.steps:tally", "sites", ["values"], ["draft.json", "merged.zip"], intact=True),
    Step("count", "ingest.steps:lay_out", reads=["draft.json", "merged.zip", "targets.zip", "tallies"]),
    Step("split", "ingest.steps:split", "sites", ["values"], ["merged.zip", "layout.zip"], intact=True),
    Step("split", "ingest.steps:check", reads=["layout.zip", "checks"]),
    Step("regroup", "ingest.steps:assemble", "parts", ["tiles"], ["cohort.json"]),
]
EXPORTING = [
    Step("follow", "ingest.export:format_rows", "blocks", reads=["plan.json", "cohort.json"], weight=5),
    Step("follow", "ingest.export:join_rows", reads=["export"]),
]
REPORTING = [
    Step("report", "report.patients:patients", "pages", reads=["run-plan.json", "cohort.json", "qc.zip", "finished"]),
    Step("report", "report.collect:collect", reads=[
        "run-plan.json", "launch.json", "cohort.json", "qc.zip", "finder.zip", "finished", "checksums",
    ]),
]  # fmt: skip


def schedule(jobs: Sequence[Job], from_files: bool, exports: bool = False) -> list[Step]:
    ingest = [
        replace(step, reads=["plan.json", *step.reads], group="ingest", executable="ingest")
        for step in (FROM_FILES if from_files else FROM_MATRIX)
    ]
    export = [replace(step, group="export", executable="ingest") for step in EXPORTING if exports]
    report = [replace(step, group="report", executable="report") for step in REPORTING]
    return [*ingest, *engine_steps(jobs), *export, *report]


def engine_steps(jobs: Sequence[Job]) -> list[Step]:
    """Engine by engine, each after those whose results it may need."""
    ordered = sorted(jobs, key=lambda job: (list(KINDS).index(job.kind), job.needs.last))
    return [step for job in ordered for step in _steps_of(job)]


def _steps_of(job: Job) -> Iterator[Step]:
    def named(patterns: list[str]) -> list[str]:
        own = {"engine": f"engines/{job.name}", "finder": f"engines/{job.finder}"}
        return [each.format(**own) for each in patterns if job.finder or "{finder}" not in each]

    kind = KINDS[job.kind]
    common = ["cohort.json", f"jobs/{job.name}.json", f"files/{job.name}"]
    common += [f"covariates/{name}.zip" for name in job.adjusted_for]
    common += [f"results/{name}/{table}" for table in job.needs.tables for name in job.follows]
    for step in kind.steps:
        wanted = step.hook in ["", *job.hooks] and (not step.need or getattr(job.needs, step.need))
        if wanted and not (step.trains and job.stored):
            yield replace(
                step,
                round="factors" if step.round == "covariates" and job.needs.last else step.round,
                beside=named(step.beside),
                reads=common + named(step.reads),
                group=f"engines/{job.name}",
                engine=job.name,
                executable=kind.executable,
            )
