"""`run.json`: enough to say later what ran, on what, and whether a file has changed since."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from epiloom.report.study import Study
from epiloom.support.libraries import libraries
from epiloom.version import __version__

FORMAT = 1


def record(study: Study, launch: Mapping[str, Any]) -> dict[str, Any]:
    """All but `outputs`, which can be known only once the report, which shows this, is written."""
    cohort, settings = study.cohort, study.plan.settings.model_dump(mode="json")
    summaries = {each.job.name: each.summary for each in study.findings}
    tested = {each.job.name: {"n_cpgs_tested": each.n_tested} for each in study.tests}
    engines = {
        job.name: job.model_dump(include={"kind", "version", "digest", "citation"})
        | {
            "options": _without_secrets(job.options),
            "n_cpgs": job.run(cohort).n_cpgs,
            "summary": summaries.get(job.name),
        }
        | tested.get(job.name, {})
        for job in study.jobs
    }
    by_step = study.libraries | {"report": libraries()}
    return {
        "format": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"epiloom": __version__} | _versions(by_step) | {job.name: job.version for job in study.jobs},
        "libraries": by_step,
        "digest": study.plan.digest,
        "images": {},
        **launch,
        "options": _without_secrets(settings),
        "engines": engines,
        "data": cohort.run.model_dump(exclude={"fdr", "seed"}) | {"n_samples": len(cohort.sheet.samples)},
        "facts": _without_secrets(cohort.facts),
        "inputs": {key: _without_secrets(source.model_dump()) for key, source in cohort.inputs.items()},
        "left_out": [each.model_dump() for each in study.left_out],
        "failed_qc": cohort.excluded,
        "untested_chromosomes": cohort.untested,
    }


def file_name(address: str) -> str:
    return _public(address).rpartition("/")[2]


def _versions(by_step: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Each library's one version or, where the steps differ, each version with the steps that had it."""
    steps: dict[str, dict[str, list[str]]] = {}
    for step, versions in by_step.items():
        for name, version in versions.items():
            steps.setdefault(name, {}).setdefault(version, []).append(step)
    return {
        name: "; ".join(version + f" ({', '.join(had)})" * (len(found) > 1) for version, had in found.items())
        for name, found in steps.items()
    }


def _without_secrets(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _public(value) if isinstance(value, str) else value for key, value in values.items()}


def _public(text: str) -> str:
    """A URL without its password or signature: reports get passed around."""
    return re.sub(r"(\w+://)(?:[^/@\s]*@)?([^?\s]*)\S*", r"\1\2", text)
