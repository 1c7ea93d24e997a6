"""The built-in layouts of per-sample files. They register as any other reader plugin does."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from epiloom.contract import hookimpl
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.reader import Calls, Head, Name, Reader
from epiloom.readers.text import NO_NUMBER

STRANDS = ("+", "-", ".")
# Two unnamed counts are taken for methylated and all reads only if this many rows never say otherwise.
CONVINCING = 20


@hookimpl
def epiloom_readers() -> list[Reader]:
    coverage_columns = {0: str, 1: int, 4: int, 5: int}
    return [
        Reader(
            name="bismark-cov",
            description="Bismark coverage file, 1-based, a row per cytosine",
            recognise=lambda head: _coverage_rows(head, width=0),
            columns=coverage_columns,
            convert=partial(_coverage, base=1, minus=None),
        ),
        Reader(
            name="bismark-merged",
            description="Bismark coverage file after --merge_CpG, 1-based, a row per CpG",
            recognise=_bismark_merged,
            columns=coverage_columns,
            convert=partial(_coverage, base=1, minus=False),
        ),
        Reader(
            name="bismark-report",
            description="Bismark CpG or CX cytosine report",
            recognise=lambda head: _all(head, (6, 7), lambda row: row[2] in "+-" and row[5].upper()[0] in "CHU"),
            columns={0: str, 1: int, 2: str, 3: int, 4: int, 5: str},
            convert=_cytosine_report,
        ),
        Reader(
            name="methyldackel",
            description="MethylDackel bedGraph or Bismark --zero_based coverage file, 0-based, a row per cytosine",
            recognise=lambda head: _coverage_rows(head, width=1) and (_has_track(head) or _has_pairs(head) or None),
            columns=coverage_columns,
            convert=partial(_coverage, base=0, minus=None),
        ),
        Reader(
            name="methyldackel-merged",
            description="MethylDackel bedGraph after --mergeContext, 0-based, a row per CpG",
            recognise=lambda head: _coverage_rows(head, width=2),
            columns=coverage_columns,
            convert=partial(_coverage, base=0, minus=False),
        ),
        Reader(
            name="modkit",
            description="modkit bedMethyl",
            recognise=lambda head: _all(
                head, (18,), lambda row: row[5] in STRANDS and _agree(row[10], row[11], row[9])
            ),
            columns={0: str, 1: int, 3: str, 5: str, 9: int, 11: int},
            convert=_modkit,
        ),
        Reader(
            name="encode",
            description="ENCODE bedMethyl",
            recognise=_is_encode,
            columns={0: str, 1: int, 5: str, 9: int, 10: float},
            convert=lambda chrom, start, strand, reads, percent: _percent(chrom, start + 1, strand, reads, percent),
        ),
        Reader(
            name="pb-cpg-tools",
            description="pb-CpG-tools BED of both haplotypes",
            recognise=lambda head: _all(head, (8, 9, 10), lambda row: row[4] in ("Total", "hap1", "hap2")),
            columns={0: str, 1: int, 4: str, 6: int, 7: int},
            convert=_pacbio,
        ),
        Reader(
            name="methylkit",
            description="methylKit text file",
            recognise=lambda head: _all(
                head, (7,), lambda row: row[3] in ("F", "R", "*", *STRANDS) and _number(row[5]) + _number(row[6]) < 101
            ),
            columns={1: str, 2: int, 3: str, 4: int, 5: float},
            convert=_percent,
        ),
        Reader(
            name="methylseekr",
            description="MethylSeekR or DSS table: chromosome, 1-based position, all reads, methylated reads",
            recognise=_is_methylseekr,
            columns={0: str, 1: int, 2: int, 3: int},
            convert=lambda chrom, pos, reads, count: Calls(chrom=chrom, pos=pos, methylated=count, coverage=reads),
        ),
        Reader(
            name="counts-bed",
            description="MethylSeg counts: chromosome, 0-based start, end, methylated reads, all reads",
            recognise=_is_counts_bed,
            columns={0: str, 1: int, 2: int, 3: int, 4: int},
            convert=_counts_bed,
        ),
        Reader(
            name="beta-bed",
            description="MethylSeg array table: chromosome, 0-based start, end, beta",
            recognise=partial(_is_beta_bed, columns=4),
            columns={0: str, 1: int, 3: float},
            convert=lambda chrom, start, beta: Calls(chrom=chrom, pos=start + 1, minus=False, beta=beta),
        ),
        Reader(
            name="beta-probe-bed",
            description="MethylSeg array table with the probe as a fifth column",
            recognise=partial(_is_beta_bed, columns=5),
            columns={0: str, 1: int, 3: float, 4: Name},
            convert=lambda chrom, start, beta, probe: Calls(chrom=chrom, pos=start + 1, probe=probe, beta=beta),
        ),
        Reader(
            name="probe-beta",
            description="Probe and beta, as from the GDC, also in its retired 11-column layout",
            recognise=_is_probe_table,
            columns={0: Name, 1: float},
            convert=lambda probe, beta: Calls(probe=probe, beta=beta),
        ),
    ]


def _all(head: Head, widths: tuple[int, ...], holds: Callable[[list[str]], object]) -> bool:
    """Whether the rows fit. A few faulty ones do not hide the layout: they are reported by line when read."""
    verdicts = []
    for row in head.rows:
        with suppress(ValueError, IndexError):
            if len(row) in widths:
                verdicts.append(bool(holds(row)))
    return 2 * len(verdicts) >= len(head.rows) and sum(verdicts) >= 0.98 * len(verdicts)


def _number(cell: str) -> float:
    return float(cell.removesuffix("%").replace(",", "."))


def _width(row: list[str]) -> float:
    return _number(row[2]) - _number(row[1])


def _agree(percent: str, methylated: str, reads: str | float) -> bool:
    total = float(reads)
    return total == 0 or abs(_number(percent) - 100 * float(methylated) / total) <= 1


def _has_track(head: Head) -> bool:
    if context := re.search(r" (CHG|CHH)( merged)? methylation", head.preamble):
        raise InputError(f"holds {context[1]} methylation. Give MethylDackel's _CpG.bedGraph.")
    return "track " in head.preamble


def _has_pairs(head: Head) -> bool:
    """Rows one base apart are the two strands of a CpG."""
    starts = {(row[0], int(row[1])) for row in head.rows if row[1:] and row[1].isdecimal()}
    return sum((chrom, start + 1) in starts for chrom, start in starts) > 0.02 * len(starts)


def _coverage_rows(head: Head, width: int) -> bool:
    _has_track(head)
    return _all(head, (6,), lambda row: _width(row) == width and _agree(row[3], row[4], float(row[4]) + float(row[5])))


def _bismark_merged(head: Head) -> bool | None:
    """Its rows look like MethylDackel's, but lie one base further on."""
    return _coverage_rows(head, width=1) and not _has_track(head) and not _has_pairs(head) and None


def _coverage(chrom: Any, start: Array, methylated: Array, unmethylated: Array, base: int, minus: bool | None) -> Calls:
    return Calls(
        chrom=chrom, pos=start + (1 - base), minus=minus, methylated=methylated, coverage=methylated + unmethylated
    )


def _cytosine_report(
    chrom: Any, pos: Array, strand: Any, methylated: Array, unmethylated: Array, context: Any
) -> Calls:
    keep = _among(context, lambda name: name.upper() in ("CG", "CPG"))
    return Calls(
        chrom=chrom, pos=pos, minus=_minus(strand), methylated=methylated, coverage=methylated + unmethylated, keep=keep
    )


def _modkit(chrom: Any, start: Array, code: Any, strand: Any, reads: Array, modified: Array) -> Calls:
    # `m` is 5mC and `C` any modified cytosine, which is what bisulfite sees. With several motifs the code names one.
    keep = _among(code, lambda name: name in ("m", "C", "m,CG,0", "C,CG,0"))
    return Calls(chrom=chrom, pos=start + 1, minus=_minus(strand), methylated=modified, coverage=reads, keep=keep)


def _is_encode(head: Head) -> bool | None:
    def holds(row: list[str]) -> bool:
        return row[5] in STRANDS and _width(row) in (1, 2) and _number(row[9]) >= 0 and _number(row[10]) >= 0

    # Column 11 is a percentage, whatever a header calls it. Where it could be a count or a fraction, ask.
    return _all(head, (11, 14), holds) and (
        not _all(head, (11, 14), lambda row: _number(row[10]) <= max(1, _number(row[9]))) or None
    )


def _percent(chrom: Any, pos: Array, strand: Any, reads: Array, percent: Array) -> Calls:
    percent = percent.copy()
    percent[reads == 0] = 0
    return Calls(chrom=chrom, pos=pos, minus=_minus(strand), methylated=(reads * percent / 100).round(), coverage=reads)


def _pacbio(chrom: Any, start: Array, kind: Any, modified: Array, unmodified: Array) -> Calls:
    keep = _among(kind, lambda name: name == "Total")
    return Calls(
        chrom=chrom, pos=start + 1, minus=False, methylated=modified, coverage=modified + unmodified, keep=keep
    )


def _is_methylseekr(head: Head) -> bool | None:
    """Only a header tells the order of the counts, and that positions count from 1."""
    fits = _all(head, (4,), lambda row: int(row[3]) <= int(row[2])) and not _all(
        head, (4,), lambda row: 0 <= _width(row) <= 2
    )
    return fits and (head.header[2:] in (["n", "x"], ["t", "m"]) or None)


def _is_counts_bed(head: Head) -> bool | None:
    fits = _all(head, (5,), lambda row: _width(row) in (1, 2) and int(row[3]) <= int(row[4]))
    named = bool(head.header) and head.header[-1] in ("coverage", "cov", "total", "depth")
    return fits and (named or (not head.header and len(head.rows) >= CONVINCING) or None)


def _counts_bed(chrom: Any, start: Array, end: Array, methylated: Array, reads: Array) -> Calls:
    whole_cpgs = (end - start == 2).all()
    return Calls(chrom=chrom, pos=start + 1, minus=False if whole_cpgs else None, methylated=methylated, coverage=reads)


def _is_beta_bed(head: Head, columns: int) -> bool | None:
    if not _all(head, (columns,), lambda row: _width(row) in (1, 2) and (columns == 4 or row[4][:1].isalpha())):
        return False
    if _all(head, (columns,), lambda row: row[3].lower() in NO_NUMBER or _number(row[3]) <= 1):
        return not _has_track(head) or None
    raise InputError(
        "has no read counts, and its fourth column is not a beta from 0 to 1. "
        "For sequencing, give the coverage file and not its bedGraph."
    )


def _is_probe_table(head: Head) -> bool:
    if head.header[:2] == ["composite element ref", "beta_value"]:
        return True
    return _all(head, (2,), lambda row: not re.fullmatch(r"(?i)chr.*|\d+|[XYM]", row[0]))


def _minus(strand: Any) -> Array:
    return _among(strand, lambda name: name in ("-", "R"))


def _among(column: Any, wanted: Callable[[str], bool]) -> Array:
    return column.categories.map(wanted).to_numpy(dtype=bool)[column.codes]
