"""epiloom-plan."""

import json
from pathlib import Path

import click

from epiloom.cli.task import copies, executable
from epiloom.errors import InputError
from epiloom.planning.params import Params, merge, options_of, snake
lazy from epiloom.cli.demo import write_demo
lazy from epiloom.cli.launch import analysis_options
lazy from epiloom.engines.jobs import plan_job
lazy from epiloom.engines.plan import plan, plan_design
lazy from epiloom.planning.jobs import Job
lazy from epiloom.planning.plan import read_settings

# The files that planning looks into; modules/planning.nf stages them in this order.
OPENED = ("input", "manifest", "matrix")


def _given() -> tuple[Params, dict[str, str]]:
    """The options of the analysis, and the copies of the files that planning opens."""
    params = analysis_options(json.loads(Path("options.json").read_bytes()))
    given = {key: str(params[key]) for key in OPENED if params.get(key)}
    return params, dict(zip(given, copies("files", list(given.values())), strict=True))


@click.command()
def run() -> None:
    """Check the sheet, design and options, and write the schedule."""
    elsewhere = [Job.model_validate_json(path.read_bytes()) for path in Path("jobs").glob("*")]
    first = copies("first", json.loads(Path("first.json").read_bytes()))
    planned = plan(*_given(), {job.name: job for job in elsewhere}, first)
    Path("schedule.json").write_text(json.dumps(planned.for_nextflow()))


@click.command()
@click.argument("key")
def engine(key: str) -> None:
    """Plan one engine, in its own image."""
    params, local = _given()
    settings = read_settings(params)
    name = {snake(name): name for name in (*settings.engines, *settings.covariates, settings.finder)}.get(key)
    if name is None:
        raise InputError(f"--images.{key} names neither a step nor a chosen engine ({', '.join(settings.engines)}).")
    job = plan_job(name, options_of(params, name), plan_design(params, local, name), settings.mirror)
    Path("job.json").write_text(job.model_dump_json(), encoding="utf-8")


@click.command()
def demo() -> None:
    """Simulate the demo's inputs into `demo`, and write the options that analyse them."""
    Path("demo.json").write_text(json.dumps(merge(write_demo(Path("demo"))), default=str))


main = executable("Check a run before it starts, and say what to run and stage.", run, engine, demo)
