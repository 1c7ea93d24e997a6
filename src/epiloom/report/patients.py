"""Step: the printable pages of a batch of samples, from what each engine said of them."""

from epiloom.ingest.cohort import Cohort
from epiloom.planning.run_plan import RunPlan
from epiloom.report.patient_page import FOLDER, Screened, about_patient, patient_page
from epiloom.report.patient_warnings import PatientWarnings
from epiloom.report.sample_page import sample_page
from epiloom.sections import Section
from epiloom.support.outputs import file_names
from epiloom.support.workspace import Workspace


def patients(work: Workspace, threads: int) -> None:
    """`pages/KEY.ENGINE.zip` holds, by sample, that engine's `record` and `sections`."""
    plan = RunPlan.model_validate_json((work.folder / "run-plan.json").read_bytes())
    cohort = Cohort.load(work.folder / "cohort.json")
    files = file_names(cohort.sheet.samples)
    screens = [job.name for job in plan.jobs if job.kind == "screen"]
    said = {name: work.load(f"finished/{name}.zip")["warnings"] for name in screens}
    warnings = PatientWarnings(cohort, work.load("qc.zip")["samples"], said)
    facts = about_patient(cohort.sheet, plan.jobs)

    def write(folder: str, sample: str, page: str) -> None:
        path = work.folder / "results" / folder / f"{files[sample]}.html"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")

    for key in work.keys("pages"):
        by_sample: dict[str, list[Screened]] = {}
        for job in plan.jobs:
            for sample, page in work.load(f"pages/{key}.{job.name}.zip").get("pages", {}).items():
                sections = [Section.model_validate(each) for each in page["sections"]]
                before = []
                if job.kind == "screen":
                    by_sample.setdefault(sample, []).append(Screened(job, page["record"], sections))
                    before = warnings.sections(sample, job.name)
                if sections:
                    write(job.name, sample, sample_page(sample, job, [*before, *sections]))
        for sample, screened in by_sample.items():
            known = facts(sample) | {"Quality control": warnings.quality(sample)}
            write(FOLDER, sample, patient_page(known, plan.settings, warnings.sections(sample), screened))
