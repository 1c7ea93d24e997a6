"""What the plan and ingest steps record about a run, as JSON for the later steps."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from epiloom.contract import Run
from epiloom.design import Roles, Sheet
from epiloom.ingest.settings import IngestSettings

EXAMPLES = 20


class LeftOut(BaseModel):
    what: str  # such as "samples", "CpGs" or "regions"
    reason: str
    count: int
    names: list[str] = []  # all samples; some examples of the others


class Plan(BaseModel):
    """All that ingest needs, and nothing of an engine's options, so that changing one does not repeat it."""

    version: str
    digest: str  # of the host's code
    settings: IngestSettings
    sheet: Sheet  # sorted by sample
    files: dict[str, str]  # to stage: option to address
    sample_files: dict[str, str] = {}  # to stage: sample to address
    # To stage with a sample's file: sample to further addresses, by their part, such as the other file of a pair.
    extra_files: dict[str, dict[str, str]] = {}
    alternatives: dict[str, list[str]] = {}  # for Nextflow: the patterns to try where an address names no file
    array: str | None = None  # the array that the probes were recognised as
    matrix_names: dict[str, str] = {}  # sample to its name in the matrix, where the two differ
    tests_regions: bool  # the design must then still hold after QC
    screens: bool  # an unreadable file is then one patient's no-call, not the run's failure
    estimates: bool = False  # a covariate engine runs. It sees the CpGs that a screen would
    needs_blocks: bool
    needs_samples: bool
    gap: int  # blocks are cut only at larger gaps
    whole_chromosomes: bool
    signals: bool = False  # some engine asks for them
    masked: bool = False
    libraries: dict[str, str]  # of the plan step; an upgrade thereby repeats the run under -resume
    left_out: list[LeftOut] = []
    warnings: list[str] = []


class Source(BaseModel):
    name: str
    sha256: str


class Cohort(BaseModel):
    run: Run  # its CpGs are the region tests', if any run
    n_cpgs: dict[str, int] = {}  # of per-sample files: those of whole "samples", and of a screen's "reference"
    sheet: Sheet  # the samples that the blocks hold, in the order of their columns
    roles: Roles
    min_coverage: int  # blocks hold every read, and this is applied as they are opened
    facts: dict[str, str] = {}  # how the input was read, for the report: scale, manifest, mask
    inputs: dict[str, Source] = {}  # by option or `sample:NAME`
    excluded: dict[str, str] = {}  # sample to the QC check that it failed; screens still see it
    measured: dict[str, dict[str, float]] = {}  # on spike-ins, for QC: by its column, each sample's rate
    chromosomes: list[str] = []  # of the data
    untested: list[str] = []  # chromosomes that region tests leave out
    libraries: dict[str, str] = {}  # of the ingest step
    left_out: list[LeftOut] = []
    warnings: list[str] = []

    @classmethod
    def begin(cls, plan: Plan) -> Cohort:
        """What the plan knows. Ingest fills in the rest as it reads."""
        settings = plan.settings
        return cls(
            run=Run(genome=settings.genome, array=plan.array, fdr=settings.fdr, seed=settings.seed),
            sheet=plan.sheet,
            roles=Roles(**settings.model_dump(include=set(Roles.model_fields))),
            min_coverage=settings.min_coverage,
            left_out=plan.left_out,
            warnings=plan.warnings,
        )

    @classmethod
    def load(cls, path: Path) -> Cohort:
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(), encoding="utf-8")

    def leave_out(self, what: str, reason: str, names: Sequence[str], count: int | None = None) -> None:
        """Record these, if there are any. Give `count` when `names` are only examples."""
        if len(names):
            shown = list(names if what == "samples" else names[:EXAMPLES])
            self.left_out.append(LeftOut(what=what, reason=reason, count=count or len(names), names=shown))
