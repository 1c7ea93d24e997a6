"""What every executable does: check its version, find its staged files, and fail as Nextflow expects."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import click

from epiloom.cli.main import tune_memory, user_errors
from epiloom.errors import InputError
from epiloom.support.parallel import each
from epiloom.version import __version__
lazy from epiloom.support.store import checksums

OUT_OF_MEMORY = 137  # as if the kernel had killed the task, so that it is retried with more
OUT, RESULTS, STAGED = Path("out"), Path("results"), Path("staged")


def executable(description: str, *steps: Callable[[], None] | click.Command) -> click.Group:
    """A command with a subcommand for each step."""

    @click.group(help=description)
    @click.version_option(__version__)
    @click.option("--pipeline", default=__version__, help="The version of the pipeline that calls")
    @click.option("--threads", default=1, type=click.IntRange(1), help="Threads to use")
    @click.pass_context
    def main(context: click.Context, pipeline: str, threads: int) -> None:
        # Before numpy loads. BLAS's own threads would change the last bits of a result.
        os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
        tune_memory()
        context.obj = threads
        context.with_resource(_running())
        if pipeline != __version__:
            raise InputError(
                f"The pipeline is version {pipeline}, but {context.info_name} is version {__version__}. "
                "Give the --tag of matching images, or install the matching Epiloom."
            )

    for step in steps:
        main.add_command(step if isinstance(step, click.Command) else click.command()(step))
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


def threads() -> int:
    return click.get_current_context().obj


def staged(addresses: Mapping[str, str]) -> dict[str, str]:
    """The copy of each option's file, which Nextflow stages in the order of the options' names."""
    options = sorted(addresses)
    return dict(zip(options, copies("files", [addresses[key] for key in options]), strict=True))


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


def parts(folder: str = "parts") -> list[Path]:
    """The files of all the folders that were staged in this one, by name."""
    return sorted(Path(folder).glob("*/*"), key=lambda path: path.name)


def numbered(folder: str) -> list[Path]:
    """The files that Nextflow staged as 1, 2 and so on, in that order."""
    return sorted(Path(folder).glob("*"), key=lambda path: int(path.name))


def list_results() -> None:
    """Each task takes the checksums of its own results, so that none need be given them all."""
    Path("checksums.json").write_text(json.dumps(checksums(RESULTS, threads())))


def for_each(folder: str, step: Callable[[Path, Path], None]) -> None:
    """Take every file of the task's batch to a file of the same stem in `out`."""
    each(lambda part: step(part, OUT / f"{part.stem}.zip"), sorted(Path(folder).iterdir()), threads())
