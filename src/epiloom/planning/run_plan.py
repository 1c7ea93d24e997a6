"""All that planning settles, and the files in which it reaches the steps."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from epiloom.ingest.cohort import Plan
from epiloom.ingest.settings import IngestSettings
from epiloom.ingest.steps import call_names
from epiloom.planning.jobs import Job
from epiloom.planning.schedule import Step, schedule
from epiloom.planning.settings import Settings


class RunPlan(Plan):
    settings: Settings  # its covariates are the sheet's columns; a covariate engine is a job
    outputs: list[str]  # the files and folders that the run puts into --outdir, beside its record
    jobs: list[Job] = Field(default_factory=list)

    def steps(self) -> list[Step]:
        return schedule(self.jobs, bool(self.sample_files), bool(self.settings.export))

    def records(self) -> dict[str, str]:
        """JSON by file name. Each step reads only its own, so that a change repeats no more than it must."""
        ingest = {key: getattr(self, key) for key in Plan.model_fields}
        ingest["settings"] = IngestSettings(**{key: getattr(self.settings, key) for key in IngestSettings.model_fields})
        records = {"run-plan.json": self, "plan.json": Plan(**ingest)} | {f"jobs/{j.name}.json": j for j in self.jobs}
        return {name: record.model_dump_json() for name, record in records.items()}

    def inputs(self) -> list[dict[str, Any]]:
        """Users' files: the `name` by which steps read each, its `address`, and `what` to call it if it is missing."""
        owners = [("ingest", "", self.files), *((job.name, f"{job.name}.", job.files) for job in self.jobs)]
        options: list[dict[str, Any]] = [
            {"name": f"files/{owner}/{option}", "address": address, "what": f"--{prefix}{option}", "optional": False}
            for owner, prefix, files in owners
            for option, address in files.items()
        ]
        # Under a screen, a missing file is that patient's no-call and not the run's end.
        # The step that reads a pair of files names a missing half itself.
        calls: list[dict[str, Any]] = [
            {
                "name": name,
                "address": address,
                "what": f"Sample {sample}",
                "optional": self.screens or sample in self.extra_files,
            }
            for name, sample, _, address in call_names(self)
        ]
        return [each | {"alternatives": self.alternatives.get(each["address"], [])} for each in options + calls]

    def for_nextflow(self) -> dict[str, Any]:
        steps = [asdict(step) | {"name": step.name} for step in self.steps()]
        return {"steps": steps, "inputs": self.inputs(), "records": self.records(), "outputs": self.outputs}
