"""The sample sheet."""

import csv
from pathlib import Path

from epiloom.design import Sheet


def read_sheet(path: Path) -> Sheet:
    with path.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    return Sheet(columns={name: [row[i] or None for row in rows] for i, name in enumerate(header)}, name=path.name)
