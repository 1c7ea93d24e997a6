"""Step: the printable pages of a batch of samples, from what each engine said of them."""

from epiloom.ingest.cohort import Cohort
from epiloom.planning.run_plan import RunPlan
from epiloom.report.sample_page import sample_page
from epiloom.sections import Section
from epiloom.support.outputs import file_names
from epiloom.support.workspace import Workspace


def patients(work: Workspace, threads: int) -> None:
    """`pages/KEY.ENGINE.zip` holds, by sample, that engine's `record` and `sections`."""
    plan = RunPlan.model_validate_json((work.folder / "run-plan.json").read_bytes())
    jobs, names = (
        {job.name: job for job in plan.jobs},
        file_names(Cohort.load(work.folder / "cohort.json").sheet.samples),
    )
    for path in work.files("pages"):
        job = jobs[path.stem.partition(".")[2]]
        (folder := work.folder / "results" / job.name).mkdir(parents=True, exist_ok=True)
        for sample, page in work.load(f"pages/{path.name}")["pages"].items():
            if sections := [Section.model_validate(each) for each in page["sections"]]:
                (folder / f"{names[sample]}.html").write_text(sample_page(sample, job, sections), encoding="utf-8")
