"""One sample's calls: read from the user's file, checked, and saved as `stored` describes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from epiloom.data import Array
from epiloom.errors import InputError, PluginError
from epiloom.readers.columns import chromosomes
from epiloom.readers.reader import BinaryReader, Calls, Given, Reader
from epiloom.readers.rows import Rows
from epiloom.readers.samples import choose, choose_binary
from epiloom.readers.stored import About, member, save_probes
from epiloom.readers.text import Chunk, chunks
from epiloom.support import store
from epiloom.support.limits import MAX_CPGS, MAX_POSITION, MAX_READS
from epiloom.support.parallel import ahead
from epiloom.support.problems import Problems

HELD_ROWS = 2_000_000  # before they are written
PARSERS = 2
SIGNALS = "intensity", "detection"


def save_problem(sample: str, file: Path, problem: str, sites: Path, values: Path) -> None:
    store.save(values, {})
    store.save(sites, {"about": About(sample=sample, file=file.name, problem=problem).model_dump()})


def save_calls(sample: str, given: Given, format: str | None, sites: Path, values: Path) -> None:
    file = given.path
    about = About(sample=sample, file=file.name)
    if binary := choose_binary(file):
        about.format, batches = binary.name, _loaded(binary, given, about)
    else:
        reader, rows = choose(file, format)
        about.format, batches = (
            reader.name,
            ahead(lambda chunk: _batch(reader, rows, chunk), chunks(rows.body), PARSERS),
        )
    held: list[pd.DataFrame] = []
    with ThreadPoolExecutor(1) as pool, ZipFile(sites, "w") as positions, ZipFile(values, "w") as fields:
        checksum = pool.submit(store.sha256, file)
        for batch, known in batches:
            if not len(batch):
                continue
            if about.kind is None:
                about.kind = "probes" if "probe" in batch else "betas" if "beta" in batch else "counts"
                about.all_cytosines = about.kind == "counts" and _all_cytosines(batch)
            about.rows += len(batch)
            about.known &= known
            _check(about, "cpg_sites" in given.files)
            held.append(batch)
            if about.kind != "probes" and sum(map(len, held)) >= HELD_ROWS:
                _write(positions, fields, held, about)
        if not about.rows:
            raise InputError(f"{file.name} has no row with 5mC reads at a CpG.")
        about.sha256 = checksum.result()
        if binary and given.partner and given.partner.exists():
            about.partner = {"name": given.partner.name, "sha256": store.sha256(given.partner)}
        if about.kind == "probes":
            probes = pd.concat(held)
            about.signals = "intensity" in probes
            for field in probes.columns.intersection(["beta", *SIGNALS]):
                _save(fields, f"{field}.npy", probes.pop(field).to_numpy())
            about.probes = save_probes(probes, values.parent)
        else:
            _write(positions, fields, held, about)
        positions.writestr("about.json", about.model_dump_json())


def _check(about: About, has_cpg_sites: bool) -> None:
    if about.all_cytosines and not has_cpg_sites:
        raise InputError(
            f"{about.file} seems to hold cytosines outside CpGs, and does not say which. "
            "Call CpGs only (Bismark without --CX, modkit with --cpg), or give --cpg_sites."
        )
    if about.rows > 2 * MAX_CPGS:
        raise InputError(f"{about.file} has over {2 * MAX_CPGS:,} cytosines, which is the limit.")


def _all_cytosines(batch: pd.DataFrame) -> bool:
    """Cytosines of any context lie a few bases apart, closer than the CpGs of any island, and few are methylated."""
    gaps = np.diff(np.sort(batch["pos"].to_numpy()[batch["chrom"].array.codes == batch["chrom"].array.codes[0]]))
    gaps = gaps[gaps > 1]
    return bool(
        len(gaps) >= 100 and (gaps <= 4).mean() > 0.6 and (batch["methylated"] / batch["coverage"]).mean() < 0.3
    )


def _loaded(reader: BinaryReader, given: Given, about: About) -> Iterator[tuple[pd.DataFrame, bool]]:
    done = 0
    for calls in reader.load(given):
        count = len(calls.probe if calls.pos is None else calls.pos)
        about.measures |= calls.measures
        if count:
            yield _checked(calls, np.arange(done + 1, done + 1 + count), about.file, reader.name, "record")
        done += count


def _batch(reader: Reader, rows: Rows, chunk: Chunk) -> tuple[pd.DataFrame, bool]:
    columns, lines = rows.parse(reader.columns, chunk)
    if not len(lines):
        return pd.DataFrame(), True
    try:
        calls = reader.convert(*columns)
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise PluginError(f"Reader '{reader.name}' failed on {rows.body.path.name}: {fault}") from error
    return _checked(calls, lines, rows.body.path.name, reader.name, "line")


def _checked(calls: Calls, lines: Array, name: str, format: str, unit: str) -> tuple[pd.DataFrame, bool]:
    """The useful rows in narrow types, and whether their positions are known to be those of the C."""
    keep = np.ones(len(lines), bool) if calls.keep is None else calls.keep
    table, faults = {}, {}
    if calls.probe is not None:
        table["probe"] = pd.Series(calls.probe).astype(str).array
        table |= {key: each.astype(np.float32) for key in SIGNALS if (each := getattr(calls, key)) is not None}
    if calls.pos is not None:
        named = pd.Categorical(calls.chrom)
        chrom = chromosomes(pa.array(named.categories.astype(str)))[named.codes]
        pos = calls.pos if calls.minus is None or calls.minus is False else calls.pos - calls.minus
        table |= {"chrom": chrom, "pos": pos.astype(np.int32)}
        faults["names no chromosome"] = chrom.codes < 0
        faults["has a position outside any chromosome"] = (calls.pos < 1) | (calls.pos > MAX_POSITION)
    values, bad = _values(calls)
    problems = Problems()
    for fault, marked in (faults | bad).items():
        where = lines[marked & keep] if marked.any() else lines[:0]
        problems.add_some(name, (f"{name}, {unit} {at}: {fault}, read as {format}." for at in where), len(where))
    problems.stop()
    batch = pd.DataFrame(table | values, copy=False)
    if calls.coverage is not None:
        keep = keep & (calls.coverage > 0)
    return batch if keep.all() else batch[keep], calls.minus is not None


def _values(calls: Calls) -> tuple[dict[str, Array], dict[str, Array]]:
    """The columns to store, and the faulty rows by fault."""
    if calls.beta is not None:
        outside = (calls.beta < -1e-6) | (calls.beta > 1 + 1e-6)
        return {"beta": calls.beta.clip(0, 1).astype(np.float32)}, {"has a beta outside 0 to 1": outside}
    methylated, coverage = calls.methylated, calls.coverage
    assert methylated is not None and coverage is not None
    faults = {"has impossible counts of reads": ~((methylated >= 0) & (methylated <= coverage))}
    if coverage.max() > MAX_READS:
        methylated = np.round(methylated * (MAX_READS / np.maximum(coverage, MAX_READS)))
        coverage = np.minimum(coverage, MAX_READS)
    with np.errstate(invalid="ignore"):
        return {"methylated": methylated.astype(np.uint16), "coverage": coverage.astype(np.uint16)}, faults


def _write(positions: ZipFile, fields: ZipFile, held: list[pd.DataFrame], about: About) -> None:
    """Add the held rows as a chunk of each of their chromosomes, and let them go."""
    if not held:
        return
    chrom = pd.api.types.union_categoricals([batch["chrom"].array for batch in held])
    columns = {field: np.concatenate([batch[field] for batch in held]) for field in held[0] if field != "chrom"}
    held.clear()
    if (chrom.codes[1:] < chrom.codes[:-1]).any():
        order = np.argsort(chrom.codes, kind="stable")
        chrom, columns = chrom[order], {field: column[order] for field, column in columns.items()}
    edges = np.searchsorted(chrom.codes, np.arange(len(chrom.categories) + 1, dtype=chrom.codes.dtype))
    for name, first, stop in zip(chrom.categories, edges, edges[1:], strict=False):
        if stop > first:
            piece = about.pieces.get(name, 0)
            about.pieces[name] = piece + 1
            for field, column in columns.items():
                _save(positions if field == "pos" else fields, member(name, piece, field), column[first:stop])


def _save(bundle: ZipFile, name: str, column: Array) -> None:
    with bundle.open(name, "w") as file:
        np.save(file, column)
