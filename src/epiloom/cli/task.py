"""What Nextflow's tasks call. No option or name that a user typed passes through a shell.

A task finds task.json, with its steps and the names of its files, and those files as inputs/1, inputs/2 and so on.
It leaves what its steps wrote in `out`, with a list of them in out/index.json.
"""

import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import click

from epiloom.cli.main import set_up, user_errors
from epiloom.errors import InputError
from epiloom.version import __version__
lazy from epiloom.planning.schedule import Step
lazy from epiloom.runtime.loop import run_steps
lazy from epiloom.support.store import checksums
lazy from epiloom.support.workspace import Workspace

OUT_OF_MEMORY = 137  # as if the kernel had killed the task, so that it is retried with more
OUT, STAGED = Path("out"), Path("staged")


def executable(description: str, *commands: click.Command) -> click.Group:
    """A command with these subcommands."""

    @click.group(help=description)
    @click.version_option(__version__)
    @click.option("--pipeline", default=__version__, help="The version of the pipeline that calls")
    @click.option("--threads", default=1, type=click.IntRange(1), help="Threads to use")
    @click.pass_context
    def main(context: click.Context, pipeline: str, threads: int) -> None:
        # Before numpy loads. BLAS's own threads would change the last bits of a result.
        os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
        set_up()
        logging.getLogger("epiloom").setLevel("DEBUG")
        context.obj = threads
        context.with_resource(_running())
        if pipeline != __version__:
            raise InputError(
                f"The pipeline is version {pipeline}, but {context.info_name} is version {__version__}. "
                "Give the --tag of matching images, or install the matching Epiloom."
            )

    for command in commands:
        main.add_command(command)
    return main


@contextmanager
def _running() -> Iterator[None]:
    with user_errors(), tempfile.TemporaryDirectory() as scratch:
        # An image's compiled kernels: numba refuses to read a cache that it could not write to.
        if kernels := os.environ.get("EPILOOM_KERNELS"):
            os.environ["NUMBA_CACHE_DIR"] = str(shutil.copytree(kernels, Path(scratch, "kernels")))
        try:
            yield
        except MemoryError:
            click.echo("Error: out of memory.", err=True)
            sys.exit(OUT_OF_MEMORY)


def copies(folder: str, addresses: Sequence[str]) -> list[str]:
    """The copy of each address, linked under its own name, which tells its format and appears in messages."""
    return [str(_named(Path(folder, str(n)), address)) for n, address in enumerate(addresses, 1)]


def _named(copy: Path, address: str) -> Path:
    link = STAGED / copy / PurePosixPath(urlsplit(address).path if address.startswith("http") else address).name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(copy.absolute())
    click.get_current_context().with_resource(_reworded(str(link), address))
    return link


@contextmanager
def _reworded(link: str, address: str) -> Iterator[None]:
    """Messages name a file as the user gave it."""
    try:
        yield
    except InputError as error:
        raise InputError(*(problem.replace(link, address) for problem in error.problems)) from None


@click.command()
@click.pass_obj
def steps(threads: int) -> None:
    """Run the steps that task.json lists."""
    task = json.loads(Path("task.json").read_bytes())
    inputs = {}
    # A sample's file may be missing. Those come last, and get a link that leads nowhere.
    for number, name in enumerate(task["names"], 1):
        copy = Path("inputs", str(number))
        if name in task["addresses"]:
            inputs[name] = str(_named(copy, task["addresses"][name]))
        else:
            _link(copy, OUT / name)
    OUT.mkdir(exist_ok=True)
    listed = [Step(**{key: value for key, value in step.items() if key != "name"}) for step in task["steps"]]
    run_steps(listed, Workspace(OUT, inputs, task["whole"]), threads)
    _list_outputs(threads)


def _link(copy: Path, name: Path) -> None:
    """File by file, since several tasks' folders may go by one name, and a step may add to it."""
    if copy.is_dir():
        for inner in copy.iterdir():
            _link(inner, name / inner.name)
    elif not name.is_symlink():
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(copy.absolute())


def _list_outputs(threads: int) -> None:
    """Listing an object store is slow, and it keeps no empty folder. So Nextflow reads this list, and never looks."""
    for path in [path for path in OUT.rglob("*") if path.is_symlink()]:
        path.unlink()
    # Each task takes the checksums of its own results, so that none need be given them all.
    if results := checksums(OUT / "results", threads):
        text = json.dumps(results).encode()
        (OUT / "checksums").mkdir(exist_ok=True)
        (OUT / "checksums" / f"{hashlib.sha256(text).hexdigest()[:16]}.json").write_bytes(text)
    sizes = {path.relative_to(OUT).as_posix(): path.stat().st_size for path in sorted(OUT.rglob("*")) if path.is_file()}
    (OUT / "index.json").write_text(json.dumps(sizes))


main = executable("Run steps of Epiloom's schedule, as one task of the Nextflow pipeline.", steps)
