"""A sample's file as checked batches of rows, in the context and of the haplotype that the run asks for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from epiloom.data import Array
from epiloom.errors import InputError, PluginError
from epiloom.readers import contexts
from epiloom.readers.columns import PARSERS, chromosomes, spellings
from epiloom.readers.formats import HAPLOTYPES
from epiloom.readers.reader import BinaryReader, Calls, Given, Reader
from epiloom.readers.rows import Rows
from epiloom.readers.text import Chunk, chunks
from epiloom.support.limits import MAX_POSITION, MAX_READS
from epiloom.support.parallel import ahead
from epiloom.support.problems import Problems

SIGNALS = "intensity", "detection"
SAMPLED = 2000  # rows whose strands are compared
# The first two CpGs of chr1. A file that has both one base early counts from 0.
FIRST_CPGS = {"hg19": (10469, 10471), "hg38": (10469, 10471), "mm10": (3000827, 3001007)}


@dataclass
class Batch:
    table: pd.DataFrame  # the useful rows, in narrow types
    known: bool = True  # its positions need no pairing of strands
    early: bool = False  # they lie one base before the genome's CpGs
    spelling: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)  # rows by context
    measures: Any = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    """A file, and what is known of it before its rows are read."""

    given: Given
    format: str
    unit: str  # what messages call a row
    stated: str = contexts.UNSTATED  # the context of rows that name none
    haplotype: str = HAPLOTYPES[0]


def from_binary(reader: BinaryReader, given: Given) -> Iterator[Batch]:
    source, done = Source(given, reader.name, "record", haplotype=given.haplotype or HAPLOTYPES[0]), 0
    for calls in reader.load(given):
        count = len(calls.probe if calls.pos is None else calls.pos)
        batch = _checked(calls, np.arange(done + 1, done + 1 + count), source) if count else Batch(pd.DataFrame())
        batch.measures, done = calls.measures, done + count
        yield batch


def from_table(reader: Reader, rows: Rows, given: Given) -> Iterator[Batch]:
    stated = contexts.of_file(given.path.name, rows.head.preamble)
    if reader.name == "biscuit":  # whose columns modkit's bedGraph shares
        stated = contexts.of_modkit_bedgraph(given.path.name) or stated
    if stated == "GpC":  # whatever its rows say: they give the bases after the C
        raise InputError(f"{given.path.name} {contexts.advice(stated, given.context)}")
    present = (each for each in HAPLOTYPES if any(each in row for row in rows.head.rows))
    source = Source(given, reader.name, "line", stated, given.haplotype or next(present, HAPLOTYPES[0]))

    def batch(chunk: Chunk) -> Batch:
        columns, lines = rows.parse(reader.columns, chunk)
        if not len(lines):
            return Batch(pd.DataFrame())
        try:
            calls = reader.convert(*columns)
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            raise PluginError(f"Reader '{reader.name}' failed on {given.path.name}: {fault}") from error
        return _checked(calls, lines, source)

    return ahead(batch, chunks(rows.body), PARSERS)


def _checked(calls: Calls, lines: Array, source: Source) -> Batch:
    keep = np.ones(len(lines), bool) if calls.keep is None else calls.keep
    if calls.haplotype is not None:
        keep = keep & np.asarray(calls.haplotype == source.haplotype)
    covered = True if calls.coverage is None else calls.coverage > 0
    wanted, dropped = _in_context(calls, keep & covered, source)
    keep, name, cpgs = keep & wanted, source.given.path.name, source.given.context == "CG"
    batch = Batch(pd.DataFrame(), known=calls.minus is not None or not cpgs, dropped=dropped)
    table, faults = {}, {}
    if calls.probe is not None:
        table["probe"] = pd.Series(calls.probe).astype(str).array
        table |= {key: each.astype(np.float32) for key in SIGNALS if (each := getattr(calls, key)) is not None}
    if calls.pos is not None:
        named = pd.Categorical(calls.chrom)
        names = pa.array(named.categories.astype(str))
        chrom, batch.spelling = chromosomes(names)[named.codes], spellings(names)
        # Only a CpG's strands are summed. In other contexts each cytosine is a site.
        pos = calls.pos - calls.minus if cpgs and isinstance(calls.minus, np.ndarray) else calls.pos
        table |= {"chrom": chrom, "pos": pos.astype(np.int32)}
        faults["names no chromosome"] = chrom.codes < 0
        faults["has a position outside any chromosome"] = (calls.pos < 1) | (calls.pos > MAX_POSITION)
        if cpgs and batch.known and (first := FIRST_CPGS.get(source.given.genome)):
            batch.early = all("chr1" in chrom[(pos == at - 1) & keep].tolist() for at in first)
    values, bad = _values(calls)
    problems = Problems()
    for fault, marked in (faults | bad).items():
        where = lines[marked & keep] if marked.any() else lines[:0]
        said = (f"{name}, {source.unit} {at}: {fault}, read as {source.format}." for at in where)
        problems.add_some(name, said, len(where))
    problems.stop()
    batch.table, keep = pd.DataFrame(table | values, copy=False), keep & covered
    batch.table = batch.table if keep.all() else batch.table[keep]
    return batch


def _in_context(calls: Calls, used: Array, source: Source) -> tuple[Array | bool, Counter[str]]:
    """Marks the rows in the run's context, and counts the other `used` ones."""
    wanted, stated = source.given.context, source.stated
    context = pd.Categorical([contexts.UNSTATED] if calls.context is None else calls.context)
    if contexts.UNSTATED in context.categories:
        if wanted == "CG" and isinstance(calls.minus, np.ndarray) and calls.pos is not None:
            seen = contexts.of_strands(calls.pos[:SAMPLED], calls.minus[:SAMPLED])
            stated = seen or stated
        if (stated or "CG") != wanted:
            raise InputError(f"{source.given.path.name} {contexts.advice(stated, wanted)}")
    if calls.context is None:
        return True, Counter()
    kept = np.asarray(context.categories.isin([wanted, contexts.UNSTATED]))
    counts = np.bincount(context.codes[used], minlength=len(kept))
    return kept[context.codes], +Counter(dict(zip(context.categories[~kept], counts[~kept].tolist(), strict=True)))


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
