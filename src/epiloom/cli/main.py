"""The `epiloom` command."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from epiloom.errors import InputError
from epiloom.planning import params
from epiloom.version import __version__
lazy from epiloom.cli.calibration import check_calibration
lazy from epiloom.cli.demo import set_up_demo
lazy from epiloom.cli.fetch import fill_mirror
lazy from epiloom.cli.galaxy import write_tools
lazy from epiloom.cli.launch import without_launch
lazy from epiloom.engines import plugins
lazy from epiloom.planning.describe import option_rows
lazy from epiloom.planning.settings import Settings
lazy from epiloom.runtime import progress, runner
lazy from epiloom.runtime.conformance import check_engine

BAD_INPUT = 2  # the exit status that Nextflow never retries
FREE_OPTIONS = {"ignore_unknown_options": True, "help_option_names": ["-h", "--help"]}
MAX_PROBLEMS = 50


@contextmanager
def user_errors() -> Iterator[None]:
    """Turn what the user can fix into a message and an exit status."""
    try:
        yield
    except InputError as error:
        for problem in error.problems[:MAX_PROBLEMS]:
            click.echo(f"Error: {problem}", err=True)
        if len(error.problems) > MAX_PROBLEMS:
            click.echo(f"... and {len(error.problems) - MAX_PROBLEMS} more.", err=True)
        sys.exit(BAD_INPUT)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        click.echo(f"Error: {where}{error.strerror or error}.", err=True)
        sys.exit(1)


def set_up() -> None:
    logging.basicConfig(format="%(message)s")
    # The libraries make many lasting objects, and searching them for garbage is much of a small run.
    gc.set_threshold(10_000, 100)
    atexit.register(gc.freeze)
    # Once it has freed this much, glibc reuses smaller buffers, where it would ask the system for each chunk's anew.
    bytes(30 * 2**20)


class RunCommand(click.Command):
    """Takes its options from the settings model, which is imported only when they are shown or used."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Options"):
            formatter.write_dl(
                [
                    *option_rows(Settings),
                    ("--ENGINE.OPTION VALUE", "An engine's option; `epiloom engines` lists them"),
                    (
                        "--params-file FILE",
                        "Options as YAML or JSON, as Nextflow takes them; typed options win",
                    ),
                ]
            )


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """DNA methylation analysis from raw files to a report, in one command."""
    # Before numpy loads: starting BLAS's idle threads costs more than they ever give back here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    set_up()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@main.command(cls=RunCommand, context_settings=FREE_OPTIONS)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="")
def run(words: tuple[str, ...]) -> None:
    """Analyse a cohort, from sample sheet to report."""
    with user_errors():
        _run(_given(words))


@main.command(context_settings=FREE_OPTIONS)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="")
def demo(words: tuple[str, ...]) -> None:
    """Simulate a cohort with known truth, and run every built-in engine on it.

    Takes the options of `run`, such as --outdir. The simulated files go to OUTDIR/demo.
    """
    with user_errors():
        _run(set_up_demo(_given(words)))


@main.command()
@click.argument("names", nargs=-1)
def engines(names: tuple[str, ...]) -> None:
    """List the installed engines, with their versions and options."""
    formatter = click.HelpFormatter()
    for name in names or plugins.installed():
        try:
            plugin = plugins.load(name)
        except InputError as error:
            formatter.write(f"\n{name} cannot be used: {error}\n")
            continue
        with formatter.section(f"{name} {plugin.version} ({plugin.engine.kind})"):
            formatter.write_text(plugin.engine.description)
            if rows := option_rows(plugin.engine.options, f"{name}."):
                formatter.write_dl(rows, col_max=40)
    click.echo(formatter.getvalue().strip())


@main.command(context_settings=FREE_OPTIONS)
@click.argument("engine")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[--ENGINE.OPTION VALUE]...")
@click.option("--calibration", is_flag=True, help="Measure a region test's error rates and power on awkward designs.")
@click.option(
    "--runs", type=click.IntRange(2, 10_000), default=40, help="With --calibration: null runs for each design."
)
def check(engine: str, words: tuple[str, ...], calibration: bool, runs: int) -> None:
    """Check an engine on simulated data: its tables, its error rate, and whole runs of several designs.

    With --calibration it also takes the options of `run` that name your own cohort, such as --input and --matrix.
    """
    with user_errors():
        given = _given(words)
        if calibration:
            sys.exit(not check_calibration(engine, given, runs))
        options = params.options_of(given, engine)
        if len(options) < len(given):
            raise InputError(f"Only options that start with --{engine}. can be given here.")
        findings = check_engine(engine, **options)
    for name, problem in findings.items():
        click.echo(f"{'FAIL' if problem else 'ok':4}  {name}{f': {problem}' if problem else ''}")
    sys.exit(any(findings.values()))


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
def galaxy(folder: Path, names: tuple[str, ...]) -> None:
    """Write a Galaxy tool for each of the named engines, by default the built-in ones."""
    with user_errors():
        write_tools(folder, list(names))


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--genome", help="Take manifests of this build alone")
@click.option("--mirror", help="Take the files from another mirror; by default $EPILOOM_MIRROR, if set")
def fetch(folder: Path, names: tuple[str, ...], genome: str | None, mirror: str | None) -> None:
    """Download the public files into FOLDER, to serve as --mirror where there is no network.

    NAMES are engines and arrays, such as EPIC. By default the files of all are taken.
    """
    with user_errors():
        fill_mirror(folder.expanduser(), names, genome, mirror, click.echo)


def _given(words: tuple[str, ...]) -> dict[str, Any]:
    typed = params.with_home(params.merge(params.parse_arguments(words)))
    if "params_file" not in typed:
        return typed
    # The same file serves Nextflow, whose own options mean nothing here.
    from_file = params.merge(params.read_params_file(Path(typed.pop("params_file"))))
    return params.with_home(without_launch(from_file)) | typed


def _run(given: dict[str, Any]) -> None:
    with progress.shown() as show:
        finished = runner.run_params(given, show)
    click.echo("\n".join([*finished.summary, f"Report: {finished.report.resolve()}"]))
