"""What a reader plugin offers: one layout of per-sample files. Public.

The host opens the file, finds its delimiter and header, parses the columns, checks the values and names the line
of any fault. A `Reader` only says whether a file is its own, and what the columns mean. A `BinaryReader` loads a file
that is not a table, or a pair of files, by itself, and the host checks the values.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from epiloom.data import Array


class Name(str):
    """The type of a text column that differs in every row, such as probes. It arrives as a pandas array of strings."""


@dataclass(frozen=True)
class Head:
    """The start of a file."""

    preamble: str  # the lines above the table, such as a `track` line
    header: list[str]  # in lower case; empty if there is none
    rows: list[list[str]]  # at least one, and up to 100


@dataclass(frozen=True, kw_only=True)
class Calls:
    """A batch of rows. Give `chrom` and `pos`, `probe`, or both; and `methylated` and `coverage`, or `beta`."""

    chrom: Any = None  # a text column
    pos: Array | None = None  # of the cytosine, 1-based
    # True on the reverse strand; plain False if strands are summed. Without it, rows are paired across the cohort.
    minus: Array | bool | None = None
    probe: Any = None  # a text column
    methylated: Array | None = None
    coverage: Array | None = None
    beta: Array | None = None
    keep: Array | None = None  # False for rows that are of no use
    # A text column. CG, CHG or CHH is kept if --context asks for it, and any other word is dropped and counted.
    # Without it, or where it is empty, rows are CpGs unless the file's name or preamble says otherwise.
    context: Any = None
    haplotype: Any = None  # a text column of Total, hap1 and hap2, if the file tells them apart
    # For an array's raw signals, with `probe` and `beta`:
    intensity: Array | None = None  # methylated plus unmethylated
    detection: Array | None = None  # p-values; `beta` is NaN where they failed
    measures: Mapping[str, Any] = field(
        default_factory=dict
    )  # of the whole sample, for QC, as the IDAT reader gives them


@dataclass(frozen=True, kw_only=True)
class Reader:
    name: str  # as typed after --format
    description: str
    # True or False; None if the file fits but so might another layout, which leaves the choice to --format.
    # To refuse a file that is in this layout but of no use, raise `InputError` with the words after its name.
    recognise: Callable[[Head], bool | None]
    columns: Mapping[int, type]  # to parse, by index from 0: int, float (NaN if missing), str (a Categorical), Name
    convert: Callable[..., Calls]  # from those columns, in the order given


@dataclass(frozen=True, kw_only=True)
class Given:
    """One sample's files, and what the run says about them."""

    path: Path
    partner: Path | None = None  # the second file of a pair. It may not exist
    files: Mapping[str, Path] = field(default_factory=dict)  # the run's own by option, such as manifest or cpg_sites
    detection_p: float | None = None  # if the user chose one
    genome: str = ""
    context: str = "CG"  # or CHG or CHH
    haplotype: str | None = None  # hap1 or hap2; by default both together, or the only one that the file has


@dataclass(frozen=True, kw_only=True)
class BinaryReader:
    name: str
    description: str
    recognise: Callable[[str, bytes], bool]  # from the file's name, and its first kilobyte once decompressed
    load: Callable[[Given], Iterable[Calls]]  # it raises `InputError` for a file that it cannot use
    # From the sheet's address of a file, that of the second of its pair; None if it is not such a file.
    partner: Callable[[str], str | None] = lambda address: None
