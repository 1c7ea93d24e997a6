"""One sample's calls: read from the user's file, checked, and saved as `stored` describes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd

from epiloom.chromosomes import genome_order, spike_in
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.batches import SIGNALS, Batch, from_binary, from_table
from epiloom.readers.reader import Given
from epiloom.readers.samples import choose, choose_binary
from epiloom.readers.stored import About, group_of, member, save_probes
from epiloom.support import store
from epiloom.support.limits import MAX_CPGS

HELD_ROWS = 2_000_000  # before they are written


def save_problem(sample: str, file: Path, problem: str, sites: Path, values: Path) -> None:
    store.save(values, {})
    store.save(sites, {"about": About(sample=sample, file=file.name, problem=problem).model_dump()})


def save_calls(sample: str, given: Given, format: str | None, sites: Path, values: Path) -> None:
    file = given.path
    about = About(sample=sample, file=file.name)
    if binary := choose_binary(file):
        about.format, batches = binary.name, from_binary(binary, given)
    else:
        reader, rows = choose(file, format)
        about.format, batches = reader.name, from_table(reader, rows, given)
    held: list[pd.DataFrame] = []
    with ThreadPoolExecutor(1) as pool, ZipFile(sites, "w") as positions, ZipFile(values, "w") as fields:
        checksum = pool.submit(store.sha256, file)
        for batch in batches:
            _note(batch, about, given)
            held += [batch.table] if len(batch.table) else []
            if about.kind != "probes" and sum(map(len, held)) >= HELD_ROWS:
                _write(positions, fields, held, about)
        if not about.rows:
            site = "a CpG" if given.context == "CG" else f"a {given.context} site"
            of = f" of {given.haplotype}" if given.haplotype else ""
            others = "".join(f" {count:,} rows are {context}." for context, count in about.dropped.items())
            raise InputError(f"{file.name} has no row with 5mC reads{of} at {site}.{others}")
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


def _note(batch: Batch, about: About, given: Given) -> None:
    """Add what a batch shows of its file."""
    about.measures |= batch.measures
    about.dropped = dict(Counter(about.dropped) + batch.dropped)
    about.shift |= batch.early
    if not len(table := batch.table):
        return
    if about.kind is None:
        about.kind = "probes" if "probe" in table else "betas" if "beta" in table else "counts"
        about.all_cytosines = about.kind == "counts" and given.context == "CG" and _all_cytosines(table)
    about.rows += len(table)
    about.known &= batch.known
    about.chromosomes |= batch.spelling
    for name in batch.spelling if about.kind == "counts" else []:
        if kind := spike_in(name):
            own, (methylated, reads) = table[table["chrom"] == name], about.spike_ins.get(kind, (0, 0))
            about.spike_ins[kind] = methylated + int(own["methylated"].sum()), reads + int(own["coverage"].sum())
    if about.all_cytosines and "cpg_sites" not in given.files:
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


def _write(positions: ZipFile, fields: ZipFile, held: list[pd.DataFrame], about: About) -> None:
    """Add the held rows as a chunk of each of their groups of chromosomes, and let them go."""
    if not held:
        return
    chrom = pd.api.types.union_categoricals([batch["chrom"].array for batch in held])
    chrom = chrom.reorder_categories(genome_order(chrom.categories.tolist()))
    columns = {field: np.concatenate([batch[field] for batch in held]) for field in held[0] if field != "chrom"}
    held.clear()
    if (chrom.codes[1:] < chrom.codes[:-1]).any():
        order = np.argsort(chrom.codes, kind="stable")
        columns = {field: column[order] for field, column in columns.items()}
    counts, first = np.bincount(chrom.codes, minlength=len(chrom.categories)).tolist(), 0
    present = [(name, count) for name, count in zip(chrom.categories.tolist(), counts, strict=True) if count]
    for group, members in groupby(present, lambda each: group_of(each[0])):
        names, sizes = map(np.array, zip(*members, strict=True))
        chunk, rows = about.chunks.get(group, 0), slice(first, first + sizes.sum())
        about.chunks[group], first = chunk + 1, rows.stop
        _save(positions, member(group, chunk, "names"), names)
        _save(positions, member(group, chunk, "sizes"), sizes)
        for field, column in columns.items():
            _save(positions if field == "pos" else fields, member(group, chunk, field), column[rows])


def _save(bundle: ZipFile, name: str, column: Array) -> None:
    with bundle.open(name, "w") as file:
        np.save(file, column)
