"""`run.json`: enough to say later what ran, on what, and whether a file has changed since."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from epiloom.report.study import Study
from epiloom.version import __version__

FORMAT = 1
LIBRARIES = ["numpy", "pandas", "pyarrow", "scipy", "numba"]


def record(study: Study, launch: Mapping[str, Any]) -> dict[str, Any]:
    """All but `outputs`, which can be known only once the report, which shows this, is written."""
    cohort, settings = study.cohort, study.plan.settings.model_dump(mode="json")
    summaries = {each.job.name: each.summary for each in study.findings}
    engines = {
        job.name: job.model_dump(include={"kind", "version", "digest", "citation"})
        | {
            "options": _without_secrets(job.options),
            "n_cpgs": cohort.run_for(job).n_cpgs,
            "summary": summaries.get(job.name),
        }
        for job in study.jobs
    }
    return {
        "format": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions() | {job.name: job.version for job in study.jobs},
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


def _versions() -> dict[str, str]:
    versions = {"epiloom": __version__, "python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # the report's image holds only what it needs
            versions[name] = metadata.version(name)
    return versions


def _without_secrets(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _public(value) if isinstance(value, str) else value for key, value in values.items()}


def _public(text: str) -> str:
    """A URL without its password or signature: reports get passed around."""
    return re.sub(r"(\w+://)(?:[^/@\s]*@)?([^?\s]*)\S*", r"\1\2", text)
