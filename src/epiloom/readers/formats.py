"""The built-in layouts of per-sample files, a row of data for each. They register as any other reader plugin does."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from epiloom.contract import hookimpl
from epiloom.errors import InputError
from epiloom.readers import wgbstools
from epiloom.readers.conversion import ROLES, to_calls
from epiloom.readers.reader import BinaryReader, Head, Reader
from epiloom.readers.text import NO_NUMBER

STRANDS = ("+", "-", ".", "*")
HAPLOTYPES = ("Total", "hap1", "hap2")
# Two unnamed counts are taken for methylated and all reads only if this many rows never say otherwise.
CONVINCING = 20


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    columns: str  # the role of each, as `conversion.ROLES` lists them, up to the last that is read
    widths: tuple[int, ...]
    fits: Callable[[list[str]], object]  # of one row
    sure: Callable[[Head], bool | None] = lambda head: True  # once the rows fit; None leaves it to --format
    summed: bool = False  # a row holds both strands of a CpG

    def reader(self) -> Reader:
        roles: Mapping[int, str] = {i: role for i, role in enumerate(self.columns.split()) if role != "-"}
        return Reader(
            name=self.name,
            description=self.description,
            recognise=lambda head: _all(head, self.widths, self.fits) and self.sure(head),
            columns={i: ROLES[role] for i, role in roles.items()},
            convert=partial(to_calls, list(roles.values()), self.summed),
        )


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


def _span(row: list[str]) -> float:
    start, end = (_number(re.sub(r"[,'\s](?=\d{3})", "", cell)) for cell in row[1:3])  # 10,469
    return end - start


def _agree(percent: str, methylated: str, reads: str | float) -> bool:
    total = float(reads)
    return total == 0 or abs(_number(percent) - 100 * float(methylated) / total) <= 1


def _coverage(*spans: int) -> Callable[[list[str]], bool]:
    """Rows of a position, a percentage, and methylated and unmethylated reads."""
    return lambda row: _span(row) in spans and _agree(row[3], row[4], float(row[4]) + float(row[5]))


def _is_report(row: list[str]) -> bool:
    return row[2] in ("+", "-") and row[5].upper()[0] in "CHU"


def _is_fraction(cell: str) -> bool:
    return cell.lower() in NO_NUMBER or _number(cell) <= 1


def _has_track(head: Head) -> bool:
    return "track " in head.preamble


def no_fractions(head: Head) -> bool:
    """MethylDackel's track line shows when the fourth column holds depths or logits."""
    return bool(re.search(r' (methylation counts|logit transformed methylation fractions)"', head.preamble))


def counts_of_regions(head: Head) -> bool:
    """methylKit's tabix file of tiles. Read as its text file, their starts would be chromosomes."""
    return _all(
        head, (7,), lambda row: row[3] in STRANDS and _span(row) > 0 and int(row[5]) + int(row[6]) == int(row[4])
    )


def _by_cytosine(head: Head) -> bool:
    """MethylDackel's track line shows it, or rows one base apart, which are the two strands of a CpG."""
    starts = {(row[0], int(row[1])) for row in head.rows if row[1:] and row[1].isdecimal()}
    return _has_track(head) or sum((chrom, start + 1) in starts for chrom, start in starts) > 0.02 * len(starts)


def _sure_encode(head: Head) -> bool | None:
    """Column 11 is a percentage, whatever a header calls it. Where it could be a count or a fraction, ask."""
    return not _all(head, (11, 14), lambda row: _number(row[10]) <= max(1, _number(row[9]))) or None


def _sure_methylseekr(head: Head) -> bool | None:
    """Only a header tells the order of the counts, and that positions count from 1."""
    is_bed = _all(head, (4,), lambda row: 0 <= _span(row) <= 3)
    return not is_bed and (head.header[2:] in (["n", "x"], ["t", "m"]) or None)


def _sure_counts(head: Head) -> bool | None:
    named = bool(head.header) and head.header[-1] in ("coverage", "cov", "total", "depth")
    return named or (not head.header and len(head.rows) >= CONVINCING) or None


def _has_decimals(head: Head) -> bool:
    return any(re.match(r"\d[.,]\d", cell) for row in head.rows for cell in row[3:4])


def _sure_betas(head: Head) -> bool | None:
    if no_fractions(head):
        return False
    if _all(head, (4, 5), lambda row: _is_fraction(row[3])):
        return not _has_track(head) or None
    raise InputError(
        "has no read counts, and its fourth column is not a beta from 0 to 1. "
        "For sequencing, give the coverage file and not its bedGraph."
    )


def _is_probe(row: list[str]) -> bool:
    return not re.fullmatch(r"(?i)chr.*|\d+|[XYM]", row[0])


def _sure_probes(head: Head) -> bool:
    return len(head.rows[0]) == 2 or head.header[:2] == ["composite element ref", "beta_value"]


# `pos` counts from 1, and `start` from 0.
FORMATS = [
    Format("bismark-cov", "Bismark coverage file, 1-based, a row per cytosine",
           "chrom pos - - methylated unmethylated", (6,), _coverage(0)),
    Format("bismark-merged", "Bismark coverage file after --merge_CpG, 1-based, a row per CpG",
           "chrom pos - - methylated unmethylated", (6,), _coverage(1),
           sure=lambda head: not _by_cytosine(head) and None, summed=True),
    Format("bismark-report", "Bismark CpG or CX cytosine report",
           "chrom pos strand methylated unmethylated context", (6, 7, 9, 10), _is_report),
    Format("bismark-report-zero", "Bismark cytosine report after --zero_based",
           "chrom start strand methylated unmethylated context", (6, 7, 9, 10), _is_report, sure=lambda head: None),
    Format("methyldackel", "MethylDackel bedGraph, or Bismark --zero_based or BISCUIT -c, 0-based, a row per cytosine",
           "chrom start - - methylated unmethylated", (6,), _coverage(1), sure=lambda head: _by_cytosine(head) or None),
    Format("methyldackel-merged", "MethylDackel bedGraph after --mergeContext, 0-based, a row per CpG",
           "chrom start end - methylated unmethylated", (6,), _coverage(2, 3), summed=True,
           sure=lambda head: _has_track(head) or _all(head, (6,), _coverage(2))),
    Format("modkit", "modkit bedMethyl",  # not column 10, which after --bedrmod counts failed calls too
           "chrom start - modification - strand - - - - - methylated unmethylated other", (18,),
           lambda row: row[5] in STRANDS and _agree(row[10], row[11], sum(map(int, row[11:14])))),
    Format("encode", "ENCODE bedMethyl",
           "chrom start - item - strand - - - reads percent", (11, 14),
           lambda row: row[5] in STRANDS and _span(row) in (1, 2) and min(map(_number, row[9:11])) >= 0, _sure_encode),
    Format("pb-cpg-tools", "pb-CpG-tools BED, of both haplotypes or of one",
           "chrom start - - haplotype - methylated unmethylated", (8, 9, 10), lambda row: row[4] in HAPLOTYPES,
           summed=True),
    Format("methbat", "MethBat pileup",
           "chrom start - modification - strand - haplotype - methylated unmethylated", (15,),
           lambda row: row[7] in HAPLOTYPES),
    Format("methylkit", "methylKit text file, with percentages or fractions",
           "- chrom pos strand reads freq_c freq_t", (7,),
           lambda row: row[3] in ("F", "R", *STRANDS) and row[1] != row[2] and sum(map(_number, row[5:])) < 101,
           sure=lambda head: not counts_of_regions(head)),
    Format("methylkit-tabix", "methylKit tabix file of one sample",
           "chrom pos - strand reads methylated", (7,),
           lambda row: row[3] in STRANDS and row[1] == row[2] and int(row[5]) + int(row[6]) <= int(row[4]) + 1),
    Format("biscuit", "BISCUIT vcf2bed or mergecg, or modkit --bedgraph: chromosome, 0-based start, end, beta, reads",
           "chrom start end fraction reads", (5, 6),
           lambda row: _span(row) in (1, 2) and _is_fraction(row[3]) and _number(row[4]).is_integer(),
           sure=lambda head: _has_decimals(head) and _all(head, (5, 6), lambda row: len(row) == 5 or ":" in row[5])),
    Format("biscuit-counts", "BISCUIT mergecg -c",
           "chrom start end - methylated unmethylated", (7,), lambda row: row[6][:2] == "C:" and _coverage(1, 2)(row)),
    Format("biscuit-context", "BISCUIT vcf2bed -e",
           "chrom start - base context - - fraction reads", (9,), lambda row: row[3] in ("C", "G")),
    Format("biscuit-context-counts", "BISCUIT vcf2bed -e -c",
           "chrom start - base context - - - methylated unmethylated", (10,), lambda row: row[3] in ("C", "G")),
    Format("allc", "methylpy or ALLCools allc table",
           "chrom pos strand motif methylated reads", (6, 7, 9, 10),
           lambda row: row[2] in ("+", "-") and re.fullmatch(r"[ACGTNH]{2,}", row[3]) and int(row[4]) <= int(row[5]),
           sure=lambda head: len(head.rows[0]) > 6 or None),
    Format("cgmap", "BS-Seeker2 or CGmapTools CGmap",
           "chrom base pos context - - methylated reads", (8,), lambda row: row[1] in ("C", "G") and int(row[2]) > 0),
    Format("dnmtools", "dnmtools or MethPipe counts",
           "chrom start strand context fraction reads", (6,),
           lambda row: row[2] in ("+", "-") and re.match(r"CpG|CHH|CXG|CCG|N", row[3]) and _is_fraction(row[4])),
    Format("methylseekr", "MethylSeekR or DSS table: chromosome, 1-based position, all reads, methylated reads",
           "chrom pos reads methylated", (4,), lambda row: int(row[3]) <= int(row[2]), _sure_methylseekr),
    Format("counts-bed", "MethylSeg counts: chromosome, 0-based start, end, methylated reads, all reads",
           "chrom start end methylated reads", (5,), lambda row: _span(row) in (1, 2) and int(row[3]) <= int(row[4]),
           _sure_counts),
    Format("beta-bed", "MethylSeg array table or MethylDackel --fraction: chromosome, 0-based start, end, beta",
           "chrom start end beta", (4,), lambda row: _span(row) in (1, 2), _sure_betas),
    Format("beta-probe-bed", "MethylSeg array table with the probe as a fifth column",
           "chrom start - beta probe", (5,), lambda row: _span(row) in (1, 2) and row[4][:1].isalpha(), _sure_betas),
    Format("probe-beta", "Probe and beta, as from the GDC, also in its retired 11-column layout",
           "probe beta", (2, 11), _is_probe, _sure_probes),
]  # fmt: skip


@hookimpl
def epiloom_readers() -> list[Reader | BinaryReader]:
    return [*(each.reader() for each in FORMATS), wgbstools.READER]
