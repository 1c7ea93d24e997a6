"""The names under which tables give probes and positions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from epiloom.errors import InputError
from epiloom.readers.text import Body, Head, peek
from epiloom.support.problems import listed

PROBE = re.compile(r"cg\d{8}(_\w+)?|ch\.\w+\.\d+\w*|rs\d+(_\w+)?", re.IGNORECASE)
POSITIONS = (
    r"^(?P<chrom>(?i:chr)?(?:\d{1,2}|[XYMxym]|MT)|(?i:chr)[^:]+)[:_.\-](?P<pos>\d+)(?:[:_.\-](?P<end>\d+))?$",
    r"^(?P<chrom>[\w.|-]+):(?P<pos>\d+)(?:[:\-](?P<end>\d+))?$",  # any other name needs the colon
)
PROBE_NAMES = (
    "ilmnid", "probe", "probe_id", "probeid", "targetid", "id_ref", "composite_element_ref", "cpg", "cpg_id",
    "probe_name", "name", "id",
)  # fmt: skip
CHROM_NAMES = ("chrom", "chr", "chromosome", "seqnames", "cpg_chrm")
RELATION_NAMES = (
    "relation_to_ucsc_cpg_island", "relation_to_island", "island_relation", "cgiposition", "feature_type", "cgi",
)  # fmt: skip
MASK_NAMES = ("m_general", "mask_general", "mask", "masked")


def fold(name: str) -> str:
    """One spelling for Sample Name, sample_name and SAMPLE.NAME."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def find(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The column of the first of these names that the header has."""
    folded = [fold(cell) for cell in header]
    return next((folded.index(name) for name in names if name in folded), None)


def is_position(cell: str) -> bool:
    return any(re.match(pattern, cell) for pattern in POSITIONS)


def is_key(cell: str) -> bool:
    """Whether this reads as a probe's name or as a position, rather than as a number."""
    return bool(PROBE.fullmatch(cell) or (is_position(cell) and (":" in cell or cell[0].isalpha())))


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]  # the first few
    body: Body

    @property
    def name(self) -> str:
        return self.body.path.name


def table_at(head: Head, line: int) -> Table:
    """The table whose header is this line of the head."""
    header = [head.rows[line][0].lstrip("# "), *head.rows[line][1:]]
    rows = [row for row in head.rows[line + 1 :] if row and not row[0].startswith(("#", "!"))]
    # R's write.table gives no name to the column of row names.
    longer = sum(len(row) == len(header) + 1 for row in rows) > len(rows) / 2
    if longer and (fold(header[0]) not in ("", *PROBE_NAMES, *CHROM_NAMES) or rows[0][0].isdecimal()):
        header.insert(0, "")
    return Table(header, rows, head.body(line + 1))


def probe_column(table: Table) -> int | None:
    """The column of probe names: known by its cells if they are Illumina's, or else by its name."""
    columns = range(min(len(table.header), 30))
    shares = [sum(bool(PROBE.fullmatch(row[i])) for row in table.rows if i < len(row)) for i in columns]
    likely = [i for i in columns if shares[i] > len(table.rows) / 2]
    if likely:
        return likely[find([table.header[i] for i in likely], PROBE_NAMES) or 0]
    return find(table.header, PROBE_NAMES)


def position_columns(table: Table, genome: str) -> tuple[int, int, int] | None:
    """The columns of the chromosome and the position, and what to add to that for the C's 1-based position."""
    header = table.header
    for suffix in (f"_{fold(genome)}", ""):
        chrom = find(header, [name + suffix for name in CHROM_NAMES])
        pos = find(header, [name + suffix for name in ("pos", "position", "mapinfo")])
        start = find(header, [name + suffix for name in ("cpg_beg", "start", "chromstart")])
        if chrom is not None and pos is not None:
            return chrom, pos, 0
        if chrom is not None and start is not None:
            return chrom, start, _start_offset(table, start, find(header, ["end" + suffix]))
    return None


def _start_offset(table: Table, start: int, end: int | None) -> int:
    """As in BED, unless the rows cannot be BED, or the table is the GDC's."""
    if fold(table.header[start]) in ("cpg_beg", "chromstart"):
        return 1
    if end is None:
        raise InputError(
            f"{table.name}: column '{table.header[start]}' could count from 0 or from 1. "
            "Name it 'pos' if it counts from 1, or 'chromStart' if it counts from 0."
        )
    closed = any(row[start] == row[end] and row[end].strip("0").isdecimal() for row in table.rows if len(row) > end)
    return 0 if closed or find(table.header, ["composite_element_ref"]) is not None else 1


def manifest_table(path: Path, genome: str, named: bool = True) -> tuple[Table, int | None, tuple[int, int, int]]:
    """A manifest's table, its column of probes unless another file names them, and its `position_columns`."""
    head = peek(path)
    chrom_names = [name + suffix for name in CHROM_NAMES for suffix in ("", f"_{fold(genome)}")]
    for line in (i for i, row in enumerate(head.rows) if find(row, chrom_names) is not None):
        table = table_at(head, line)
        probe = probe_column(table)
        if probe is None and named and not table.header[0]:  # R's row names
            probe = 0
        if (position := position_columns(table, genome)) and (probe is not None or not named):
            return table, probe if named else None, position
    header = next(row for row in head.rows if len(row) >= max(map(len, head.rows)) - 1 and row)
    raise InputError(
        f"{path.name} is not a manifest for {genome}: it needs columns for the probe, its chromosome and its position, "
        f"such as 'probe', 'chrom' and 'pos'. It has {listed(header, 12)}."
    )
