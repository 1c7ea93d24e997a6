"""epiloom-report."""

import json
import shutil
from pathlib import Path

from epiloom.commands.task import RESULTS, executable


def collect() -> None:
    """Copy the engines' folders into `results`, and add the report and the run's record."""
    from epiloom.cohort import Cohort, Plan
    from epiloom.jobs import Job
    from epiloom.outputs import file_names
    from epiloom.steps.report import report

    plan = Plan.model_validate_json(Path("plan.json").read_bytes())
    cohort = Cohort.model_validate_json(Path("cohort.json").read_bytes())
    finder = next((Job.model_validate_json(path.read_bytes()) for path in Path("finder").glob("*")), None)
    for part in Path("parts").iterdir():
        shutil.copytree(part, RESULTS, dirs_exist_ok=True)
    finished = sorted(Path("finished").iterdir(), key=lambda path: int(path.name))
    launch = json.loads(Path("launch.json").read_bytes())
    summary = report(plan, cohort, finder, Path("qc.zip"), finished, RESULTS, launch)
    # What the workflow emits, listed here because listing an object store is slow.
    index: dict[str, list] = {"summary": summary, "tables": [], "records": []}
    samples = {f"{file}.json": name for name, file in file_names(cohort.sheet.samples).items()}
    for engine in dict.fromkeys(plan.settings.engines):
        for path in sorted((RESULTS / engine).rglob("*")):
            entry = {"engine": engine, "file": str(path.relative_to(RESULTS))}
            if path.parent == RESULTS / engine / "json":
                index["records"].append(entry | {"sample": samples[path.name]})
            elif path.name.endswith((".tsv", ".bed", ".gz")):
                index["tables"].append(entry)
    Path("index.json").write_text(json.dumps(index))


main = executable("Collect a run into one report.", collect)
