"""The files that pass between steps, and the stored models. None holds a pickle."""

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from epiloom.data import Array, Block, Model, Sample
from epiloom.errors import InputError, PluginError
from epiloom.support.parallel import each

MODEL_FORMAT = 1  # of the container; each engine versions what it puts inside


def save(path: Path, items: Mapping[str, Any]) -> None:
    """Write arrays, tables and JSON values by name into a zip file. The same items give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as bundle:
        for name, item in items.items():
            suffix = {np.ndarray: "npy", pd.DataFrame: "arrow"}.get(type(item), "json")
            # Python's releases write a forced header differently, which would change a model's checksum.
            large = suffix == "arrow" or getattr(item, "nbytes", 0) > 2**30
            with bundle.open(f"{name}.{suffix}", "w", force_zip64=large) as member:
                if suffix == "npy":
                    np.save(member, _plain(name, item), allow_pickle=False)
                elif suffix == "arrow":
                    _write_arrow(member, pa.Table.from_pandas(item, preserve_index=False, nthreads=1))
                else:
                    member.write(json.dumps(item, default=lambda value: value.tolist()).encode())


def _plain(name: str, array: Array) -> Array:
    """Text is the only kind of Python object that can be kept without a pickle."""
    if array.dtype.kind not in "OT":
        return array
    if not all(isinstance(cell, str) for cell in array.flat):
        raise PluginError(f"An engine's array '{name}' holds Python objects. It may hold numbers or text.")
    return np.array(array.tolist(), dtype=str)


def load(path: Path | None, only: str | None = None) -> dict[str, Any]:
    """What `save` wrote, or `only` the item of this name; nothing for a round that did not run."""
    if path is None:
        return {}
    items: dict[str, Any] = {}
    with zipfile.ZipFile(path) as bundle:
        for member in bundle.namelist():
            name, _, suffix = member.rpartition(".")
            if only not in (None, name):
                continue
            content = bundle.read(member)
            if suffix == "npy":
                items[name] = np.load(io.BytesIO(content), allow_pickle=False)
            elif suffix == "arrow":
                items[name] = pa.ipc.open_file(content).read_all().to_pandas(use_threads=False)
            else:
                items[name] = json.loads(content)
    return items


def stack(parts: list[Any]) -> Any:
    """Join dictionaries of arrays or tables along their rows. A part may lack a key."""
    stacked = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        pieces = [part[key] for part in parts if key in part]
        if isinstance(pieces[0], pd.DataFrame):
            # An empty piece's column types are arbitrary, and would spoil the others'.
            stacked[key] = pd.concat([each for each in pieces if len(each)] or pieces[:1], ignore_index=True)
        else:
            stacked[key] = np.concatenate(pieces)
    return stacked


def stacked(parts: Iterable[Path]) -> dict[str, Any]:
    """`stack` of these files in the order of their names.

    It goes item by item, so that a genome's rows are not held twice.
    """
    holders = defaultdict(list)
    for path in sorted(parts, key=lambda path: path.name):
        with zipfile.ZipFile(path) as bundle:
            for member in bundle.namelist():
                holders[member.rpartition(".")[0]].append(path)
    return {name: stack([load(path, name) for path in paths])[name] for name, paths in holders.items()}


def save_model(path: Path, engine: str, model: Model) -> None:
    header = {"format": MODEL_FORMAT, "engine": engine, "version": model.version, "meta": model.meta}
    save(
        path,
        {"epiloom": header, **{f"arrays/{name}": np.asarray(array) for name, array in model.arrays.items()}},
    )


def load_model(path: Path, engine: str) -> Model:
    try:
        items = load(path)
        header = items.pop("epiloom")
    except (zipfile.BadZipFile, KeyError, ValueError, IsADirectoryError) as error:
        raise InputError(f"{path.name} is not a file that {engine} stored, or it is damaged ({error}).") from None
    if header["format"] > MODEL_FORMAT:
        raise InputError(f"{path.name} was written by a newer Epiloom. Upgrade to open it.")
    if header["engine"] != engine:
        raise InputError(f"{path.name} was stored by {header['engine']}, not by {engine}.")
    arrays = {name.removeprefix("arrays/"): array for name, array in items.items()}
    return Model(header["version"], header["meta"], arrays, checksum=sha256(path))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(folder: Path, threads: int) -> dict[str, str]:
    """Of every file below `folder`, by its path from there."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return dict(zip((path.relative_to(folder).as_posix() for path in paths), each(sha256, paths, threads), strict=True))


def save_block(path: Path, block: Block, detection: Array | None = None, **marks: Array) -> None:
    """`tested` marks the rows that region tests take, and `common` those that other engines do.

    Other rows are there for --export, as `detection` is, or for an engine that asks for masked probes or signals.
    """
    matrices = {
        "values": block.values,
        "coverage": block.coverage,
        "intensity": block.intensity,
        "detection": detection,
    }
    columns = {
        name: pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
        for name, matrix in matrices.items()
        if matrix is not None
    }
    columns |= {name: pa.array(marked) for name, marked in marks.items() if not marked.all()}
    _save_sites(path, block.sites, columns, {"scale": block.scale, "clip": block.clip})


def load_block(path: Path, only_tested: bool = False, masked: bool = False, signals: bool = False) -> Block:
    """`masked` and `signals` are an engine's `Needs`."""
    sites, table, meta = _load_sites(path)
    matrix = partial(_matrix, table)
    shown = np.ones(len(sites), bool) if masked or "masked" not in sites else ~sites.pop("masked").to_numpy()
    if not (masked or signals) and (mark := "tested" if only_tested else "common") in table.column_names:
        shown &= np.asarray(table[mark])
    intensity = matrix("intensity") if signals else None
    block = Block(sites, matrix("values"), meta["scale"], meta["clip"], matrix("coverage"), intensity=intensity)
    return block if shown.all() else block.take(np.flatnonzero(shown))


def load_detection(path: Path) -> Array:
    return _matrix(_load_sites(path)[1], "detection")


def _matrix(table: pa.Table, name: str) -> Any:
    if name not in table.column_names:
        return None
    column = _whole(table[name])
    return column.values.to_numpy().reshape(len(column), column.type.list_size)


def save_samples(path: Path, samples: Sequence[Sample]) -> None:
    """Samples that share their sites: one sequenced sample, or a batch of a matrix's columns."""
    columns = {
        f"{name}{i}": pa.array(column)
        for i, sample in enumerate(samples)
        for name in ("beta", "coverage", "intensity")
        if (column := getattr(sample, name)) is not None
    }
    for i, sample in enumerate(samples):
        if sample.haplotypes is not None:  # a site's four counts fill one cell
            columns[f"haplotypes{i}"] = pa.array(np.ascontiguousarray(sample.haplotypes).ravel().view(np.uint64))
    _save_sites(path, samples[0].sites, columns, {"problems": {sample.name: sample.problem for sample in samples}})


def load_samples(path: Path, masked: bool = False, signals: bool = False) -> list[Sample]:
    sites, table, meta = _load_sites(path)
    shown: Any = slice(None)
    if "masked" in sites and not masked:
        shown = ~sites.pop("masked").to_numpy()
        sites = sites[shown].reset_index(drop=True)

    def column(name: str, wanted: bool = True) -> Any:
        return _whole(table[name]).to_numpy()[shown] if wanted and name in table.column_names else None

    def haplotypes(i: int) -> Array | None:
        return None if (cells := column(f"haplotypes{i}")) is None else cells.view(np.uint16).reshape(-1, 2, 2)

    return [
        Sample(
            name,
            sites,
            column(f"beta{i}"),
            column(f"coverage{i}"),
            why,
            column(f"intensity{i}", signals),
            haplotypes(i),
        )
        for i, (name, why) in enumerate(meta["problems"].items())
    ]


def _save_sites(path: Path, sites: pd.DataFrame, columns: dict[str, pa.Array], meta: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({**{name: pa.array(sites[name]) for name in sites}, **columns})
    _write_arrow(str(path), table.combine_chunks().replace_schema_metadata({"epiloom": json.dumps(meta)}))


def _load_sites(path: Path) -> tuple[pd.DataFrame, pa.Table, dict[str, Any]]:
    # Mapped, not read: a task pays only for the rows that it touches.
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    names = [name for name in ("chrom", "pos", "probe", "masked") if name in table.column_names]
    sites = table.select(names).to_pandas(split_blocks=True, use_threads=False)
    return sites, table, json.loads(table.schema.metadata[b"epiloom"])


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _write_arrow(sink: Any, table: pa.Table) -> None:
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
