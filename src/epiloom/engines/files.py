"""The files that an engine's options name: where they are, and what the engine is given of them."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

lazy from pandas import DataFrame

from epiloom.contract import Engine, Needs, PublicFile
from epiloom.data import Tables
from epiloom.errors import InputError
from epiloom.planning.options import tagged
from epiloom.readers.arrays import public_manifest
from epiloom.readers.downloads import local_path, mirrored, pinned_path
from epiloom.support.problems import Problems
lazy from epiloom.readers.bed import check_shared, read_bed
lazy from epiloom.readers.manifest import read_manifest
lazy from epiloom.readers.mask import stems
lazy from epiloom.readers.tables import read_tables
lazy from epiloom.support.store import load_model

POSITIONS = "positions"  # the key of the manifest for `Needs.positions`


def public_files(engine: Engine, options: Mapping[str, Any], needs: Needs) -> dict[str, PublicFile]:
    """Those of the engine's public files that this run uses, by name."""
    chosen = []
    for key in tagged(engine.options, "table"):
        chosen += engine.named(options[key])
        if not set(chosen) <= engine.public.keys():
            choices = ", ".join(engine.public)
            raise InputError(f"--{engine.name}.{key} {options[key]}: give a file, or choose from {choices}.")
    return {name: engine.public[name] for name in [*chosen, *needs.public]}


def addresses(engine: Engine, options: Mapping[str, Any], needs: Needs, mirror: str | None = None) -> dict[str, str]:
    """What to stage: the user's files by option, and the public ones by name."""
    tables = [key for key in tagged(engine.options, "table") if not engine.named(options[key])]
    own = [*tagged(engine.options, "bed"), *tagged(engine.options, "model"), *tables]
    public = {name: mirrored(file.url, mirror) for name, file in public_files(engine, options, needs).items()}
    return {key: options[key] for key in own if options[key]} | public


def position_files(array: str, genome: str, given: Mapping[str, str], mirror: str | None) -> dict[str, str]:
    """What to stage for `Needs.positions`: the manifest among the run's `given` files, or else the array's own."""
    if "manifest" in given:
        return {POSITIONS + end: given[f"manifest{end}"] for end in ("", "_ids") if f"manifest{end}" in given}
    return {} if array == "any" else {POSITIONS: mirrored(public_manifest(array, genome), mirror)}


def open_files(engine: Engine, paths: Mapping[str, str], chromosomes: Sequence[str] = (), genome: str = "") -> Any:
    """A hook's `files`, from `addresses` or local copies of them. The first `ModelFile` goes to `epiloom_reopen`."""
    models, beds = tagged(engine.options, "model"), tagged(engine.options, "bed")
    opened: dict[str, Any] = {}
    readers: dict[str, Callable[[], Tables]] = {}
    for key, address in paths.items():
        if key in beds:
            opened[key] = read_bed(Path(address))
            check_shared(Path(address).name, opened[key]["chrom"].unique().tolist(), chromosomes)
        elif key in models[1:]:
            opened[key] = load_model(Path(address), engine.name)
        elif key in engine.public:
            readers[key] = partial(read_tables, pinned_path(engine.public[key], address))
        elif key in tagged(engine.options, "table"):
            readers[key] = partial(read_tables, Path(address))
        elif key == POSITIONS:
            readers[key] = partial(_positions, paths, genome)
    return ChainMap(opened, TableFiles(readers))  # type: ignore[arg-type]


def check_tables(engine: Engine, paths: Mapping[str, str]) -> None:
    """Download the public files, and see that the user's own tables can be read."""
    problems = Problems()
    for key, address in paths.items():
        with problems.gathered():
            if key in engine.public:
                pinned_path(engine.public[key], address)
            elif key in tagged(engine.options, "table"):
                read_tables(Path(address))
            elif key == POSITIONS and not local_path("manifest", address).exists():
                raise InputError(f"The mirror has no {address}, in which {engine.name} looks up its probes' positions.")
    problems.stop()


def _positions(paths: Mapping[str, str], genome: str) -> Tables:
    ids = paths.get(f"{POSITIONS}_ids")
    manifest = read_manifest(
        local_path("manifest", paths[POSITIONS]), genome, Path(ids) if ids else None, annotated=False
    )
    return {"": DataFrame({"probe": stems(manifest.probes).to_pandas(), "chrom": manifest.chrom, "pos": manifest.pos})}


class TableFiles(Mapping[str, Any]):
    """Tables that are read when a hook first asks for them, since most tasks need few of an engine's files."""

    def __init__(self, readers: Mapping[str, Callable[[], Tables]]) -> None:
        self._readers = {name: cache(read) for name, read in readers.items()}
        self._lock = Lock()  # or every thread would read its own copy

    def _tables(self, name: str) -> Tables:
        with self._lock:
            return self._readers[name]()

    def __getitem__(self, key: str) -> Any:
        name, _, title = key.partition("/")
        tables = self._tables(name)
        return tables[title or next(iter(tables))]

    def __iter__(self) -> Iterator[str]:
        for name in self._readers:
            yield name
            yield from (f"{name}/{title}" for title in self._tables(name) if title)

    def __len__(self) -> int:
        return sum(1 for _ in self)
