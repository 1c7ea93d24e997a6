"""`epiloom run`: the schedule on one machine. Retries, resume and scheduling are Nextflow's job."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from threadpoolctl import threadpool_limits

from epiloom.engines.plan import plan
from epiloom.planning import params
from epiloom.planning.run_plan import RunPlan
from epiloom.runtime.loop import log, run_steps
from epiloom.runtime.progress import Progress, silent
from epiloom.runtime.publish import staging
from epiloom.support.parallel import cores
from epiloom.support.paths import writing
from epiloom.support.workspace import Workspace


@dataclass(frozen=True)
class Finished:
    outdir: Path
    summary: list[str]

    @property
    def report(self) -> Path:
        return self.outdir / "report.html"


def run(**options: Any) -> Finished:
    """Run with the command line's options. An engine's go in a dictionary: `NAME={"method": "published"}`."""
    given = {key: str(value) if isinstance(value, Path) else value for key, value in params.merge(options).items()}
    return run_params(params.with_home(given))


def run_params(given: params.Params, progress: Progress = silent) -> Finished:
    planned = plan(given)
    log.setLevel("DEBUG" if planned.settings.verbose else "NOTSET")
    outdir = Path(planned.settings.outdir)
    # Our threads are the parallelism; BLAS's own would change the last bits.
    with writing(outdir), staging(outdir, planned.outputs) as folder, threadpool_limits(1):
        run_steps(planned.steps(), workspace(planned, folder), planned.settings.threads or cores(), progress)
        return Finished(outdir, json.loads((folder / "summary.json").read_bytes())["summary"])


def workspace(planned: RunPlan, folder: Path) -> Workspace:
    for name, text in planned.records().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return Workspace(folder, {each["name"]: each["address"] for each in planned.inputs()})
