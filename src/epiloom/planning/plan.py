"""Checking the options, the sheet and the design before any task starts, and saying what to run and stage.

`staged` holds local copies by option. If it has any, this is a Nextflow task that can see nothing else.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from epiloom.design import Design, Sheet, build_design, check_columns
from epiloom.errors import InputError
from epiloom.ingest.cohort import LeftOut
from epiloom.planning import addresses, idats
from epiloom.planning.haplotypes import haplotype_files
from epiloom.planning.jobs import Job
from epiloom.planning.matching import match_roles, match_samples
from epiloom.planning.options import validate
from epiloom.planning.params import Params
from epiloom.planning.repeats import ask_about_repeats
from epiloom.planning.run_plan import RunPlan
from epiloom.planning.schedule import engine_steps
from epiloom.planning.settings import Settings
from epiloom.readers.idat.binary import PAIR, array_of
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
    extra_files: dict[str, dict[str, str]] = field(default_factory=dict)
    alternatives: dict[str, list[str]] = field(default_factory=dict)
    array: str | None = None
    signals: bool = False  # the input has them
    names_probes: bool = True  # false where the data has positions alone
    matrix_names: dict[str, str] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    adjusting: list[str] = field(default_factory=list)  # the engines among --covariates
    design: Design | None = None


def read_settings(params: Params) -> Settings:
    """The host's options, from merged params. The baseline is settled once the sheet is known."""
    host = {key: value for key, value in params.items() if "." not in key and key != "baseline"}
    return validate(Settings, host)


def draft_plan(
    params: Params,
    settings: Settings,
    staged: Mapping[str, str],
    roles: Iterable[tuple[str, bool]],
    estimators: Collection[str],
    problems: Problems,
    first_files: Sequence[str] = (),
) -> Draft:
    """`roles` has each engine's kind and whether it is given a stored model. `estimators` are covariate engines."""
    roles = list(roles)
    files = addresses.given_files(settings)
    local = dict(staged) or addresses.check_files(files, problems)
    sheet = None
    if "input" in local:
        with problems.gathered():
            named = [value for value in vars(settings).values() if isinstance(value, str)]
            sheet = read_sheet(Path(local["input"]), problems, [*named, *settings.covariates, *settings.batch])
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
        columns = draft.settings.covariates  # a column wins over an engine of the same name
        draft.adjusting = [name for name in columns if name in estimators and name not in draft.sheet.columns]
        columns = [name for name in columns if name not in draft.adjusting]
        draft.settings = draft.settings.model_copy(update={"covariates": columns})
        if all(kind != "region-test" for kind, _ in roles):
            controls = any(kind == "screen" and not stored for kind, stored in roles)
            draft.settings = _for_samples_alone(draft.settings, draft.sheet, controls)
        else:
            with problems.gathered():
                ask_about_repeats(draft.sheet, draft.settings)
        check_columns(draft.sheet, draft.settings)
        if not problems:  # a refusal should not wait for the libraries that code the design
            draft.design = build_design(draft.sheet, draft.settings)
    return draft


def close_plan(draft: Draft, jobs: list[Job], digest: str) -> RunPlan:
    settings, kinds = draft.settings, {job.kind for job in jobs}
    if (settings.regions or settings.within) and not any(job.needs.regions for job in jobs):
        draft.warnings.append("--regions and --within are ignored: no chosen engine tests regions that it is given.")
    if not draft.signals and (lacking := [job.name for job in jobs if job.needs.signals]):
        why = "needs an array's raw signals, which betas and read counts lack. Give IDAT files, or leave it out."
        raise InputError(*(f"Engine {name} {why}" for name in lacking))
    mapped = {step.over for step in engine_steps(jobs)}
    outputs = ["report.html", "qc", "multiqc", *(job.name for job in jobs if job.kind != "finder")]
    outputs += ["export"] * bool(settings.export) + ["tracks"] * bool(jobs)
    return RunPlan(
        version=__version__,
        digest=digest,
        settings=settings,
        sheet=draft.sheet,
        files=draft.files,
        sample_files=draft.sample_files,
        extra_files=draft.extra_files,
        alternatives=draft.alternatives,
        array=draft.array,
        matrix_names=draft.matrix_names,
        tests_regions="region-test" in kinds,
        screens="screen" in kinds,
        estimates="covariate" in kinds,
        needs_blocks="blocks" in mapped or bool(settings.export),
        needs_samples="samples" in mapped,
        gap=max([MIN_GAP, *(job.needs.gap for job in jobs)]),
        whole_chromosomes=any(job.needs.whole_chromosomes for job in jobs),
        signals=any(job.needs.signals for job in jobs),
        masked=any(job.needs.masked for job in jobs),
        outputs=outputs + ["consensus.tsv"] * ("region-test" in kinds) + ["patients"] * ("screen" in kinds),
        jobs=jobs,
        libraries=libraries(),
        left_out=draft.left_out,
        warnings=draft.warnings,
    )


def _look_at_matrix(draft: Draft, local: Mapping[str, str], in_task: bool) -> None:
    _refuse_detection(draft.settings)
    path = Path(local["matrix"])
    layout = read_layout(path, draft.settings.genome)
    with draft.problems.gathered():
        draft.sheet, draft.matrix_names, draft.left_out = match_samples(draft.sheet, layout.samples(), path.name)
    draft.names_probes = not layout.has_positions or {"probe", "pos"} <= layout.keys.keys()
    _add_public_files(draft, layout.first_keys, layout.estimate_cpgs(), layout.has_positions, local, in_task)


def _look_at_files(draft: Draft, local: Mapping[str, str], in_task: bool, copies: Sequence[str], screens: bool) -> None:
    """A screen makes an unreadable file one patient's no-call, so it is no error here."""
    settings, (sheet, search) = draft.settings, idats.with_file_column(draft.sheet)
    pairs = idats.Pairs(str(Path(settings.input).parent), search, in_task)
    pairs.find(sheet, addresses.sample_files(sheet, settings.input, in_task, draft.problems), draft.problems)
    files = draft.sample_files = pairs.files
    draft.extra_files, draft.alternatives = pairs.extra, pairs.alternatives
    if settings.format:
        check_format(settings.format)
    faults = {} if in_task else {sample: why for sample, file in files.items() if (why := addresses.fault(file))}
    if not (screens or pairs.extra) or len(faults) == len(files):  # ingest lists all that is wrong with pairs
        messages = (f"{sheet.where(sample, 'file')}: {quoted(files[sample])} {why}." for sample, why in faults.items())
        draft.problems.add_some(sheet.name, messages, len(faults))
    seen = list(copies) if in_task else [files[each] for each in files if each not in faults]
    if any(PAIR.fullmatch(path) for path in seen or [each["partner"] for each in pairs.extra.values()]):
        draft.signals = True
        _add_array_files(draft, idats.sizes(seen), local, in_task)
        return
    _refuse_detection(settings)
    if screens:
        draft.extra_files |= haplotype_files(sheet, settings.input, in_task, draft.problems)
    probes: list[str] = []
    rows = 0
    for path in map(Path, seen[:3]):
        with Problems().gathered():  # ingest reports on each file
            if probes := first_probes(path, settings.format):
                rows = estimate_lines(path)
            break
    draft.names_probes = bool(probes)
    _add_public_files(draft, probes, rows, not probes and not settings.array, local, in_task)


def _add_array_files(draft: Draft, sizes: list[int], local: Mapping[str, str], in_task: bool) -> None:
    """For IDAT files, which hold these numbers of addresses."""
    settings, problems = draft.settings, None if in_task else draft.problems
    told = list(dict.fromkeys(filter(None, [settings.array, *map(array_of, sizes)])))
    if not sizes and not told:  # none can be read, and ingest will say why
        return
    further, own = idats.address_files(settings, told, draft.files, local.get("manifest"), problems)
    main = next(iter(told), None)
    draft.array, public = addresses.public_files(
        settings, [], max(sizes, default=0), False, local.get("manifest"), main
    )
    draft.files |= addresses.in_mirror(public | further, settings.mirror, problems) | own


def _refuse_detection(settings: Settings) -> None:
    if "detection" in settings.export:
        raise InputError("--export detection needs IDAT files, from which the detection p-values are computed.")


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
