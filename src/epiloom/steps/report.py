"""Step: collect a run into report.html, run.json and the tables that span engines."""

import json
from collections.abc import Sequence
from pathlib import Path

from epiloom import store
from epiloom.cohort import Cohort, Plan
from epiloom.jobs import Job
from epiloom.outputs import write_table


def report(
    plan: Plan, cohort: Cohort, finder: Job | None, qc: Path, results: Sequence[Path], outdir: Path
) -> list[str]:
    """`results` are the files that each engine's finish step wrote, and `outdir` holds the engines' folders.

    Returns the lines of the closing summary.
    """
    write_table(outdir / "qc" / "samples.tsv", store.load(qc)["samples"])
    outputs = {str(path.relative_to(outdir)): store.sha256(path) for path in outdir.rglob("*") if path.is_file()}
    (outdir / "run.json").write_text(json.dumps({"outputs": outputs}))
    return [f"{each['job']['name']}: {each['summary']}" for each in map(store.load, results)]
