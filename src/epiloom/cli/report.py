"""epiloom-report."""

import json
from pathlib import Path

from epiloom.cli.task import RESULTS, executable, numbered
lazy from epiloom.ingest.cohort import Cohort
lazy from epiloom.planning.schedule import RunPlan
lazy from epiloom.report.collect import report
lazy from epiloom.support.outputs import file_names


def collect() -> None:
    """Write the report and the run's record into `results`, and say in `index.json` where every result is."""
    plan, cohort = RunPlan.model_validate_json(Path("plan.json").read_bytes()), Cohort.load(Path("cohort.json"))
    finder = next(Path("finder").glob("*"), None)
    parts = [json.loads(path.read_bytes()) for path in numbered("checksums")]
    elsewhere = {name: checksum for part in parts for name, checksum in part.items()}
    launch = json.loads(Path("launch.json").read_bytes())
    summary = report(plan, cohort, finder, Path("qc.zip"), numbered("finished"), RESULTS, launch, elsewhere)
    # Listed here because listing an object store is slow. `folders` follows the checksums, and ends with this task's.
    own = [path.relative_to(RESULTS).as_posix() for path in RESULTS.rglob("*") if path.is_file()]
    index: dict[str, list] = {"summary": summary, "folders": [*map(list, parts), own], "tables": [], "records": []}
    samples = {f"json/{file}.json": name for name, file in file_names(cohort.sheet.samples).items()}
    for file in sorted(elsewhere):
        engine, _, inside = file.partition("/")
        if inside in samples:
            index["records"].append({"engine": engine, "file": file, "sample": samples[inside]})
        elif file.endswith((".tsv", ".bed", ".gz")):
            index["tables"].append({"engine": engine, "file": file})
    Path("index.json").write_text(json.dumps(index))


main = executable("Collect a run into one report.", collect)
