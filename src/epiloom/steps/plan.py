"""Step: check the options, sheet and design before any task starts, and say what to run and stage."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from epiloom import plugins
from epiloom.cohort import Plan
from epiloom.design import build_design
from epiloom.errors import InputError
from epiloom.jobs import Job, plan_job, tagged, validate
from epiloom.params import Params, options_of, snake, typed_level
from epiloom.readers.sheet import read_sheet
from epiloom.settings import Settings
from epiloom.version import __version__

LEAST_GAP = 1000


def read_settings(params: Params) -> Settings:
    """The host's options, from merged params. The baseline is settled once the sheet is known."""
    host = {key: value for key, value in params.items() if "." not in key and key != "baseline"}
    settings = validate(Settings, host)
    chosen = [*settings.engines, settings.finder]
    for key in params:
        if "." in key and key.partition(".")[0] not in map(snake, chosen):
            raise InputError(f"--{key} is not an option of the chosen engines ({', '.join(settings.engines)}).")
    return settings


def plan(params: Params, staged: Mapping[str, str] = {}) -> tuple[Plan, list[Job]]:
    """The plan, and a job for each engine, the finder first if one is needed. `staged` holds local copies by option."""
    settings = read_settings(params)
    sheet = read_sheet(Path(staged.get("input", settings.input)))
    sheet = sheet.keep(sorted(sheet.samples))
    if "baseline" in params:
        levels: Any = filter(None, sheet.columns.get(settings.phenotype or "", []))
        settings = settings.model_copy(update={"baseline": typed_level(params["baseline"], levels)})
    design = build_design(sheet, settings)
    jobs = [plan_job(name, options_of(params, name), design) for name in dict.fromkeys(settings.engines)]
    if any(job.needs.regions for job in jobs):
        jobs.insert(0, plan_job(settings.finder, options_of(params, settings.finder), design))
    files = {key: address for key in tagged(Settings, "file") if (address := getattr(settings, key))}
    kinds = {job.kind for job in jobs}
    made = Plan(
        version=__version__,
        digest=plugins.code_digest("epiloom"),
        settings=settings,
        sheet=sheet,
        files={key: address for key, address in files.items() if (key, address) != ("mask", "none")},
        tests_regions="region-test" in kinds,
        screens="screen" in kinds,
        needs_blocks=any(job.kind != "segmenter" and not job.stored for job in jobs),
        needs_samples=bool(kinds & {"segmenter", "screen"}),
        gap=max(LEAST_GAP, *(job.needs.gap for job in jobs)),
        whole_chromosomes=any(job.needs.whole_chromosomes for job in jobs),
    )
    return made, jobs
