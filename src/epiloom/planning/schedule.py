"""What a run does, in order, as data."""

from epiloom.ingest.cohort import Plan
from epiloom.planning.settings import Settings


class RunPlan(Plan):
    settings: Settings
    outputs: list[str]  # the files and folders that the run puts into --outdir, beside its record
