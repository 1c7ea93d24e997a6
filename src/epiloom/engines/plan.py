"""Planning a run: the host checks the sheet and design, and each engine then says what it needs."""

from collections.abc import Iterable, Mapping, Sequence

from epiloom.design import Design, check_room
from epiloom.engines import plugins
from epiloom.engines.files import POSITIONS, check_tables, position_files
from epiloom.engines.jobs import check_options, plan_job
from epiloom.errors import InputError
from epiloom.planning import addresses
from epiloom.planning.jobs import Job
from epiloom.planning.options import tagged
from epiloom.planning.params import Params, options_of, snake
from epiloom.planning.plan import close_plan, draft_plan, read_settings
from epiloom.planning.run_plan import RunPlan
from epiloom.planning.settings import Settings
from epiloom.readers.downloads import is_url
from epiloom.support.problems import Problems


def plan(
    params: Params, staged: Mapping[str, str] = {}, planned: Mapping[str, Job] = {}, first_files: Sequence[str] = ()
) -> RunPlan:
    """The last three are for a Nextflow task, which sees nothing else: its copies of the options' files, the jobs of
    engines that were planned in their own images, and its copies of the first few samples' files.
    """
    settings, problems = read_settings(params), Problems()
    estimators = _estimators(settings, planned, problems)
    warnings = _unchosen_options(params, settings, estimators, problems)
    roles = _engine_roles(settings.engines, params, planned, problems)
    draft = draft_plan(params, settings, staged, roles.values(), estimators, problems, first_files)
    draft.warnings[:0] = warnings

    def job(name: str) -> list[Job]:
        with problems.gathered():
            if draft.design:
                return [planned.get(name) or plan_job(name, options_of(params, name), draft.design, settings.mirror)]
        return []

    jobs = [each for name in dict.fromkeys([*roles, *draft.adjusting]) for each in job(name)]
    if any(each.needs.regions for each in jobs):
        jobs = job(settings.finder) + jobs
        if jobs[0].name == settings.finder and jobs[0].kind != "finder":
            problems.append(f"--finder {settings.finder} is a {jobs[0].kind}, not a region finder.")
    _connect(jobs, settings.finder, draft.adjusting)
    for each in jobs:
        if each.needs.positions and not draft.names_probes:
            with problems.gathered():
                each.files |= position_files(each.needs.positions, settings.genome, draft.files, settings.mirror)
    if draft.design and draft.adjusting and any(each.kind == "region-test" for each in jobs):
        with problems.gathered():
            check_room(draft.design, {each.name: len(each.needs.columns) for each in jobs if each.adjusts})
    if not staged:
        if is_url(settings.outdir):
            problems.append(f"--outdir {settings.outdir} is a URL, which only the Nextflow pipeline writes to.")
        _check_files(jobs, problems)
    problems.stop()
    return close_plan(draft, jobs, plugins.code_digest("epiloom"))


def plan_design(params: Params, staged: Mapping[str, str] = {}, engine: str | None = None) -> Design:
    """The design that `plan` gives the engines. Only `engine` is asked, since an image may hold no other."""
    settings, problems = read_settings(params), Problems()
    chosen = [engine] if engine and plugins.load(engine).engine.kind != "finder" else []
    roles = _engine_roles(chosen, params, {}, problems).values() or [("region-test", False)]
    design = draft_plan(params, settings, staged, roles, _estimators(settings, {}, problems), problems).design
    problems.stop()
    assert design is not None
    return design


def _connect(jobs: list[Job], finder: str, adjusting: list[str]) -> None:
    """Tell each job whose results it reads."""
    for job in jobs:
        job.adjusts = job.name in adjusting
    for job in jobs:
        job.finder = finder if job.needs.regions else None
        # Never a screen's design: one patient's result must not depend on the others in the run.
        if job.kind in ("finder", "region-test") or job.needs.last:
            job.adjusted_for = [each.name for each in jobs if each.adjusts and not (job.needs.last and each.needs.last)]
        if job.kind == "follow-up":
            job.follows = [each.name for each in jobs if each.kind not in ("finder", "follow-up")]
            tests = [each.needs for each in jobs if each.kind == "region-test"]
            if all(needs.regions or needs.large_tables for needs in tests):  # each lists all that it tested
                job.needs = job.needs.model_copy(update={"genes": False})


def _check_files(jobs: list[Job], problems: Problems) -> None:
    """Now, since a failed download or a faulty table should not cost a whole run."""
    for job in jobs:
        own = {key: file for key, file in job.files.items() if key not in job.public and not key.startswith(POSITIONS)}
        addresses.check_files({f"{job.name}.{key}": file for key, file in own.items()}, problems)
    problems.stop()
    for job in jobs:
        with problems.gathered():
            check_tables(plugins.load(job.name).engine, job.files)


def _estimators(settings: Settings, planned: Mapping[str, Job], problems: Problems) -> list[str]:
    """The names among --covariates that are also a covariate engine's."""
    kinds = {name: job.kind for name, job in planned.items()}
    for name in (set(settings.covariates) & plugins.installed().keys()) - kinds.keys():
        with problems.gathered():
            kinds[name] = plugins.load(name).engine.kind
    return [name for name in settings.covariates if kinds.get(name) == "covariate"]


def _unchosen_options(params: Params, settings: Settings, estimators: list[str], problems: Problems) -> list[str]:
    """An installed engine's options may stand in a params file that several runs share."""
    chosen = set(map(snake, [*settings.engines, *estimators, settings.finder]))
    installed = set(map(snake, plugins.installed()))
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
