"""Which columns of a manifest give the probes' addresses. Light enough for the plan step."""

from pathlib import Path

from epiloom.readers.headers import Table, find, probe_column, table_at
from epiloom.readers.text import peek

# As Illumina names them, the Zhou lab's manifests, and the Zhou lab's ordering files.
COLUMNS = {
    "a": ("addressa_id", "address_a", "addressa", "u"),
    "b": ("addressb_id", "address_b", "addressb", "m"),
    "colour": ("color_channel", "channel", "col", "color"),
}


def address_columns(path: Path) -> tuple[Table, dict[str, int]] | None:
    """The manifest's table and its columns `probe`, `a`, `b` and `colour`, if it has them all."""
    head = peek(path)
    for line in (i for i, row in enumerate(head.rows) if find(row, COLUMNS["a"]) is not None):
        table = table_at(head, line)
        found = {"probe": probe_column(table)} | {key: find(table.header, names) for key, names in COLUMNS.items()}
        if None not in found.values():
            return table, {key: column or 0 for key, column in found.items()}
    return None
