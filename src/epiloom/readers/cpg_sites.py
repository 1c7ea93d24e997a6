"""The list of a genome's CpGs. At 28 million rows it is too long for the reader of ordinary BED files."""

from pathlib import Path

import numpy as np
import pandas as pd

from epiloom.chromosomes import genome_order
from epiloom.errors import InputError
from epiloom.readers import strands
from epiloom.readers.rows import find_rows
from epiloom.readers.text import chunks
from epiloom.support.limits import MAX_CPGS


def read_cpg_sites(path: Path) -> tuple[pd.DataFrame, bool]:
    """`chrom` and `pos` of the Cs, and whether they are in the order that wgbstools gives them.

    The file is wgbstools' own index, or BED with a row for each CpG or for each strand.
    """
    rows = find_rows(path)
    if len(rows.head.rows[0]) < 3:
        raise InputError(f"{path.name} is not a BED file: it needs a chromosome, a start from 0 and an end.")
    is_index = [row[2:] for row in rows.head.rows] == [[str(i + 1)] for i in range(len(rows.head.rows))]
    names, places = [], []
    for chunk in chunks(rows.body):
        (chrom, start, end), lines = rows.parse({0: str, 1: int, 2: int}, chunk)
        if not is_index and len(bad := lines[(end <= start) | (end > start + 2)]):
            raise InputError(f"{path.name}, line {bad[0]}: a CpG must end one or two bases after its start.")
        if chunk.lines[0] > 2 * MAX_CPGS:
            raise InputError(f"{path.name} has over {2 * MAX_CPGS:,} rows, which is the limit.")
        names.append(chrom)
        places.append(start.astype(np.int32) + (not is_index))
    chrom, pos = pd.api.types.union_categoricals(names), np.concatenate(places)
    if is_index:
        return pd.DataFrame({"chrom": chrom, "pos": pos}, copy=False), True
    chrom = chrom.reorder_categories(genome_order(chrom.categories))
    keys = strands.to_keys(chrom.codes, pos)
    if not (ordered := bool((keys[1:] >= keys[:-1]).all())):
        keys.sort()
    return strands.to_sites([strands.cpg_sites([(keys, False)])], chrom.categories), ordered
