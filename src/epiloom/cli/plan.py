"""epiloom-plan."""

import json
from pathlib import Path

import click

from epiloom.cli.task import OUT, copies, executable, staged
from epiloom.errors import InputError
from epiloom.planning.params import Params, merge, options_of, snake
lazy from epiloom.cli.demo import write_demo
lazy from epiloom.cli.launch import analysis_options
lazy from epiloom.engines.jobs import Job, plan_job
lazy from epiloom.planning.plan import plan, plan_design, read_settings

# The files that planning looks into; modules/planning.nf stages them.
OPENED = ("input", "manifest", "matrix")


def _given() -> tuple[Params, dict[str, str]]:
    """The options of the analysis, and the copies of the files that planning opens."""
    params = analysis_options(json.loads(Path("options.json").read_bytes()))
    return params, staged({key: str(params[key]) for key in OPENED if params.get(key)})


def run() -> None:
    """Check the sheet, design and options, and write the plan and a job for each engine."""
    elsewhere = [Job.model_validate_json(path.read_bytes()) for path in Path("jobs").glob("*")]
    first = copies("first", json.loads(Path("first.json").read_bytes()))
    planned, jobs = plan(*_given(), {job.name: job for job in elsewhere}, first)
    # Ingest is told nothing of the engines, so that adding one does not repeat it.
    blind = planned.settings.model_copy(update={"engines": ["any"]})
    records = {"plan": planned, "ingest": planned.model_copy(update={"settings": blind, "outputs": []})}
    OUT.mkdir(exist_ok=True)
    for name, record in (records | {f"job{i:03}": job for i, job in enumerate(jobs)}).items():
        (OUT / f"{name}.json").write_text(record.model_dump_json(), encoding="utf-8")


@click.command()
@click.argument("key")
def engine(key: str) -> None:
    """Plan one engine, in its own image."""
    params, local = _given()
    settings = read_settings(params)
    name = {snake(name): name for name in (*settings.engines, settings.finder)}.get(key)
    if name is None:
        raise InputError(f"--images.{key} names neither a step nor a chosen engine ({', '.join(settings.engines)}).")
    job = plan_job(name, options_of(params, name), plan_design(params, local, name))
    Path("job.json").write_text(job.model_dump_json(), encoding="utf-8")


def demo() -> None:
    """Simulate the demo's inputs into `demo`, and write the options that analyse them."""
    Path("demo.json").write_text(json.dumps(merge(write_demo(Path("demo"))), default=str))


main = executable("Check a run before it starts, and say what to run and stage.", run, engine, demo)
