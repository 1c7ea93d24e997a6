"""Step: check the options, sheet and design before any task starts, and say what to run and stage.

`staged` holds local copies by option. If it has any, this is a Nextflow task that can see nothing else.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from epiloom.design import Design, Sheet, build_design
from epiloom.engines import plugins
from epiloom.engines.jobs import Job, check_options, plan_job, tagged, validate
from epiloom.errors import InputError
from epiloom.ingest.cohort import LeftOut
from epiloom.planning import addresses
from epiloom.planning.matching import match_roles, match_samples
from epiloom.planning.params import Params, options_of, snake
from epiloom.planning.schedule import RunPlan
from epiloom.planning.settings import Settings
from epiloom.readers.downloads import is_url
from epiloom.readers.layout import read_layout
from epiloom.readers.sheet import read_sheet
from epiloom.readers.text import estimate_lines
from epiloom.support.libraries import libraries
from epiloom.support.problems import Problems, quoted
from epiloom.version import __version__
lazy from epiloom.readers.samples import check_format, first_probes

MIN_GAP = 1000


@dataclass
class Draft:
    """The plan's part that does not depend on the engines' hooks."""

    settings: Settings
    sheet: Sheet
    files: dict[str, str]
    problems: Problems
    sample_files: dict[str, str] = field(default_factory=dict)
    array: str | None = None
    matrix_names: dict[str, str] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    design: Design | None = None


def read_settings(params: Params) -> Settings:
    """The host's options, from merged params. The baseline is settled once the sheet is known."""
    host = {key: value for key, value in params.items() if "." not in key and key != "baseline"}
    return validate(Settings, host)


def plan(
    params: Params, staged: Mapping[str, str] = {}, planned: Mapping[str, Job] = {}, first_files: Sequence[str] = ()
) -> tuple[RunPlan, list[Job]]:
    """The plan, and a job for each engine, the finder first if one is needed.

    `planned` holds the jobs of engines that were planned in their own images, and `first_files` a task's copies
    of the first few samples' files.
    """
    settings, problems = read_settings(params), Problems()
    warnings = _unchosen_options(params, settings, problems)
    roles = _engine_roles(settings.engines, params, planned, problems)
    draft = _draft(params, settings, staged, roles.values(), problems, first_files)

    def job(name: str) -> list[Job]:
        with problems.gathered():
            if draft.design:
                return [planned.get(name) or plan_job(name, options_of(params, name), draft.design)]
        return []

    jobs = [each for name in roles for each in job(name)]
    if any(each.needs.regions for each in jobs):
        jobs = job(settings.finder) + jobs
        if jobs[0].name == settings.finder and jobs[0].kind != "finder":
            problems.append(f"--finder {settings.finder} is a {jobs[0].kind}, not a region finder.")
    if not staged:
        if is_url(settings.outdir):
            problems.append(f"--outdir {settings.outdir} is a URL, which only the Nextflow pipeline writes to.")
        addresses.check_files({f"{j.name}.{key}": file for j in jobs for key, file in j.files.items()}, problems)
    problems.stop()
    kinds = {each.kind for each in jobs}
    if (settings.regions or settings.within) and "region-test" not in kinds:
        warnings.append("--regions and --within apply to region tests, and none was chosen.")
    return RunPlan(
        version=__version__,
        digest=plugins.code_digest("epiloom"),
        settings=draft.settings,
        sheet=draft.sheet,
        files=draft.files,
        sample_files=draft.sample_files,
        array=draft.array,
        matrix_names=draft.matrix_names,
        tests_regions="region-test" in kinds,
        screens="screen" in kinds,
        needs_blocks=any(each.kind != "segmenter" and not each.stored for each in jobs),
        needs_samples=bool(kinds & {"segmenter", "screen"}),
        gap=max(MIN_GAP, *(each.needs.gap for each in jobs)),
        whole_chromosomes=any(each.needs.whole_chromosomes for each in jobs),
        outputs=["report.html", "qc", "multiqc", *["consensus.tsv"] * ("region-test" in kinds), *settings.engines],
        libraries=libraries(),
        left_out=draft.left_out,
        warnings=warnings + draft.warnings,
    ), jobs


def plan_design(params: Params, staged: Mapping[str, str] = {}, engine: str | None = None) -> Design:
    """The design that `plan` gives the engines. Only `engine` is loaded, to ask no more than it needs."""
    problems = Problems()
    roles = (
        _engine_roles([engine], params, {}, problems) if engine and plugins.load(engine).engine.kind != "finder" else {}
    )
    design = _draft(params, read_settings(params), staged, roles.values(), problems).design
    problems.stop()
    assert design is not None
    return design


def _unchosen_options(params: Params, settings: Settings, problems: Problems) -> list[str]:
    """An installed engine's options may stand in a params file that several runs share."""
    chosen, installed = set(map(snake, [*settings.engines, settings.finder])), set(map(snake, plugins.installed()))
    others = sorted(key for key in params if "." in key and key.partition(".")[0] not in chosen)
    problems += [
        f"--{key} is not an option of the chosen engines ({', '.join(settings.engines)})."
        for key in others
        if key.partition(".")[0] not in installed
    ]
    if settings.regions and settings.within:
        problems.append("Give --regions to test intervals as they are, or --within to search inside them; not both.")
    return [f"--{key} is ignored: its engine was not chosen." for key in others]


def _engine_roles(
    names: Iterable[str], params: Params, planned: Mapping[str, Job], problems: Problems
) -> dict[str, tuple[str, bool]]:
    """For each usable engine, its kind and whether a stored model replaces its training."""
    roles: dict[str, tuple[str, bool]] = {}
    for name in names:
        with problems.gathered():
            if name in planned:
                kind, stored = planned[name].kind, bool(planned[name].stored)
            else:
                engine, given = plugins.load(name).engine, options_of(params, name)
                kind, stored = engine.kind, any(map(given.get, tagged(engine.options, "model")))
                with problems.gathered():  # now, in case the design is faulty too
                    check_options(engine, given)
            if kind == "finder":
                raise InputError(f"'{name}' finds regions and tests none. Name it in --finder, not in --engines.")
            roles[name] = kind, stored
    return roles


def _draft(
    params: Params,
    settings: Settings,
    staged: Mapping[str, str],
    roles: Iterable[tuple[str, bool]],
    problems: Problems,
    first_files: Sequence[str] = (),
) -> Draft:
    roles = list(roles)
    files = addresses.given_files(settings)
    local = dict(staged) or addresses.check_files(files, problems)
    sheet = None
    if "input" in local:
        with problems.gathered():
            sheet = read_sheet(Path(local["input"]), problems)
    if sheet is None:
        raise InputError(*problems)
    draft = Draft(settings, sheet, files, problems)
    with problems.gathered():
        if not settings.matrix:
            _look_at_files(draft, local, bool(staged), first_files, any(kind == "screen" for kind, _ in roles))
        elif "matrix" in local:
            _look_at_matrix(draft, local, bool(staged))
    with problems.gathered():
        draft.settings = match_roles(settings, draft.sheet, params.get("baseline"), draft.warnings)
        if roles and all(kind != "region-test" for kind, _ in roles):
            controls = any(kind == "screen" and not stored for kind, stored in roles)
            draft.settings = _for_samples_alone(draft.settings, draft.sheet, controls)
        draft.design = build_design(draft.sheet, draft.settings)
    return draft


def _look_at_matrix(draft: Draft, local: Mapping[str, str], in_task: bool) -> None:
    path = Path(local["matrix"])
    layout = read_layout(path, draft.settings.genome)
    with draft.problems.gathered():
        draft.sheet, draft.matrix_names, draft.left_out = match_samples(draft.sheet, layout.samples(), path.name)
    _add_public_files(draft, layout.first_keys, layout.estimate_cpgs(), layout.has_positions, local, in_task)


def _look_at_files(draft: Draft, local: Mapping[str, str], in_task: bool, copies: Sequence[str], screens: bool) -> None:
    """A screen makes an unreadable file one patient's no-call, so it is no error here."""
    settings, sheet = draft.settings, draft.sheet
    files = draft.sample_files = addresses.sample_files(sheet, settings.input, in_task, draft.problems)
    if settings.format:
        check_format(settings.format)
    faults = {} if in_task else {sample: why for sample, file in files.items() if (why := addresses.fault(file))}
    if not screens or len(faults) == len(files):
        messages = (f"{sheet.where(sample, 'file')}: {quoted(files[sample])} {why}." for sample, why in faults.items())
        draft.problems.add_some(sheet.name, messages, len(faults))
    probes: list[str] = []
    rows = 0
    for path in map(Path, copies if in_task else [files[each] for each in files if each not in faults][:3]):
        with Problems().gathered():  # ingest reports on each file
            if probes := first_probes(path, settings.format):
                rows = estimate_lines(path)
            break
    _add_public_files(draft, probes, rows, not probes and not settings.array, local, in_task)


def _add_public_files(
    draft: Draft, probes: list[str], rows: int, placed: bool, local: Mapping[str, str], in_task: bool
) -> None:
    draft.array, public = addresses.public_files(draft.settings, probes, rows, placed, local.get("manifest"))
    draft.files |= addresses.in_mirror(public, draft.settings.mirror, None if in_task else draft.problems)


def _for_samples_alone(settings: Settings, sheet: Sheet, needs_controls: bool) -> Settings:
    """No model spans the samples, so a patient's age or sex may be unknown, and a stored model needs no controls."""

    def complete(name: str | None) -> bool:
        return all(sheet.columns.get(name or "", [None]))

    covariates = [name for name in settings.covariates if name not in ("age", "sex") or complete(name)]
    settings = settings.model_copy(update={"covariates": covariates})
    levels = sheet.columns.get(settings.phenotype or "", [])
    if needs_controls or (complete(settings.phenotype) and settings.baseline in [None, *levels]):
        return settings
    return settings.model_copy(update={"phenotype": None, "baseline": None})
