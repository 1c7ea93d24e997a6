"""The files that an engine's options name: where they are, and what the engine is given of them."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from epiloom.contract import Engine, Needs, PublicFile
from epiloom.errors import InputError
from epiloom.planning.options import tagged
from epiloom.readers.downloads import mirrored, pinned_path
lazy from epiloom.readers.bed import check_shared, read_bed
lazy from epiloom.readers.tables import read_tables
lazy from epiloom.support.store import load_model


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


def open_files(engine: Engine, paths: Mapping[str, str], chromosomes: Sequence[str] = ()) -> Any:
    """A hook's `files`, from `addresses` or local copies of them. The first `ModelFile` goes to `epiloom_reopen`."""
    models, beds = tagged(engine.options, "model"), tagged(engine.options, "bed")
    opened: dict[str, Any] = {}
    tables = {}
    for key, address in paths.items():
        if key in beds:
            opened[key] = read_bed(Path(address))
            check_shared(Path(address).name, opened[key]["chrom"].unique().tolist(), chromosomes)
        elif key in models[1:]:
            opened[key] = load_model(Path(address), engine.name)
        elif key not in models:
            tables[key] = pinned_path(engine.public[key], address) if key in engine.public else Path(address)
    return ChainMap(opened, TableFiles(tables))  # type: ignore[arg-type]


class TableFiles(Mapping[str, Any]):
    """Tables that are read when a hook first asks for them, since most tasks need few of an engine's files."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths
        self._read = cache(read_tables)

    def __getitem__(self, key: str) -> Any:
        name, _, title = key.partition("/")
        tables = self._read(self._paths[name])
        return tables[title or next(iter(tables))]

    def __iter__(self) -> Iterator[str]:
        for name, path in self._paths.items():
            yield name
            yield from (f"{name}/{title}" for title in self._read(path) if title)

    def __len__(self) -> int:
        return sum(1 for _ in self)
