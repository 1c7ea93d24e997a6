"""The list of a genome's CpGs. At 28 million rows it is too long for the reader of ordinary BED files."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from epiloom.chromosomes import canonical
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers import strands
from epiloom.readers.rows import find_rows
from epiloom.readers.text import chunks


def read_cpg_sites(path: Path) -> dict[str, Array]:
    """The sorted 1-based positions of each chromosome's Cs, from a BED row per CpG or per strand."""
    rows = find_rows(path)
    if len(rows.head.rows[0]) < 3:
        raise InputError(f"{path.name} is not a BED file: it needs a chromosome, a start from 0 and an end.")
    parts = defaultdict(list)
    for chunk in chunks(rows.body):
        (chrom, start, end), lines = rows.parse({0: str, 1: int, 2: int}, chunk)
        if len(bad := lines[(start < 0) | (end <= start) | (end > start + 2)]):
            raise InputError(f"{path.name}, line {bad[0]}: a CpG must end one or two bases after its start.")
        for code, name in enumerate(chrom.categories):
            parts[canonical(name)].append(start[chrom.codes == code].astype(np.int32) + 1)
    return {name: strands.cpg_sites([(np.sort(np.concatenate(pos)), False)]) for name, pos in parts.items()}
