"""Files that programs write beside the usable ones, and what to give instead. Each text follows the file's name."""

import re
from collections.abc import Callable

from epiloom.readers.formats import STRANDS, counts_of_regions, no_fractions
from epiloom.readers.reader import Head

LAYOUTS: list[tuple[Callable[[Head, list[str]], object], str]] = [
    (
        lambda head, row: no_fractions(head),
        "was written by MethylDackel with --counts or --logit, so it has no counts of methylated reads. "
        "Extract again without that option.",
    ),
    (
        lambda head, row: len(row) == 5 and row[1] in ("+", "-") and re.fullmatch("(?i)[zxhu]", row[4]),
        "lists Bismark's calls read by read. Give the coverage file that bismark2bedGraph makes from it.",
    ),
    (
        lambda head, row: len(row) == 16 and row[1] in ("A", "C", "G", "T", "N"),
        "is an ATCGmap, with the reads of every base. Give the sample's CGmap file.",
    ),
    (
        lambda head, row: counts_of_regions(head),
        "holds methylKit's counts for tiles or regions. Give the sample's file of single cytosines.",
    ),
    (
        lambda head, row: len(row) in range(10, 10**6, 3) and row[3] in STRANDS and row[1] == row[2],
        "holds several samples, as methylKit's unite joins them. Give each sample's own file.",
    ),
]


def cause(head: Head) -> str | None:
    return next((words for fits, words in LAYOUTS if fits(head, head.rows[0])), None)
