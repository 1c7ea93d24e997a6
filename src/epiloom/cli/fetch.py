"""`epiloom fetch`: filling a folder with the public files, as a mirror for a site without a network."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from epiloom.contract import PublicFile
from epiloom.engines import plugins
from epiloom.errors import InputError
from epiloom.ingest.settings import ArrayName
from epiloom.readers import arrays
from epiloom.readers.downloads import download, is_url, mirrored, pinned_path
from epiloom.support.problems import Problems

ARRAYS = get_args(ArrayName)


def fill_mirror(
    folder: Path, names: Sequence[str], genome: str | None, mirror: str | None, show: Callable[[str], None]
) -> None:
    """`names` are engines and arrays. A file that fails does not stop the others."""
    known = {name.lower(): name for name in [*ARRAYS, *plugins.installed()]}
    chosen = [name.lower() for each in names for name in each.split(",") if name] or list(known)
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(f"'{unknown[0]}' is no array or engine. Choose from {', '.join(known.values())}.")
    problems = Problems()
    wanted: dict[str, PublicFile | None] = {}
    for name in map(known.__getitem__, chosen):
        with problems.gathered():
            wanted |= dict.fromkeys(_array_files(name, genome, bool(names))) if name in ARRAYS else _engine_files(name)
    for url, file in wanted.items():
        path = Path(mirrored(url, str(folder)))
        show(path.name + (f": {file.credit}. Terms of use: {file.terms}" if file else ""))
        try:
            _fetch(mirrored(url, mirror), path, file)
        except InputError as error:
            problems.append(f"{path.name} could not be fetched ({str(error).rstrip('.')}).")
    problems.stop()


def _engine_files(name: str) -> dict[str, PublicFile | None]:
    return {file.url: file for file in plugins.load(name).engine.public.values()}


def _array_files(array: str, genome: str | None, named: bool) -> list[str]:
    """Its mask and bead addresses, and its manifest and the CpG islands of this build, or of every build."""
    builds = [build for each, build in arrays.MANIFESTS if each == array]
    if genome and (named or arrays.build_of(genome) in builds):
        builds = [genome]
    elif genome:
        return []
    placed = [url for build in builds for url in (arrays.public_manifest(array, build), arrays.public_islands(build))]
    return [*filter(None, placed), arrays.public_mask(array), arrays.public_addresses(array)]


def _fetch(address: str, path: Path, file: PublicFile | None) -> None:
    if is_url(address):
        download(address, path, file.sha256 if file else "")
        return
    source = pinned_path(file, address) if file else Path(address)
    if not source.is_file():
        raise InputError(f"the mirror has no {address}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(shutil.SameFileError):
        shutil.copyfile(source, path)
