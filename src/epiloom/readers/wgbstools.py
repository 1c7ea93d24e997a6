"""wgbstools' .beta and .lbeta: methylated and all reads for each CpG of a list, and nothing else."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from epiloom.errors import InputError
from epiloom.readers.reader import BinaryReader, Calls, Given
from epiloom.readers.text import opened
lazy from epiloom.readers.cpg_sites import read_cpg_sites

NAME = re.compile(r"\.(l?)beta(\.gz)?$")
ROWS = 1_000_000
LIST_LOCK = Lock()


def recognise(name: str, start: bytes) -> bool:
    """Some tables of probes are called .beta too, but text has line ends, and no control codes unless it is UTF-16."""
    is_text = start.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\x00-\x08\x0e-\x1f]|^[^\r\n]*\Z", start)
    return bool(NAME.search(name)) and not is_text


def load(given: Given) -> Iterator[Calls]:
    name, listing = given.path.name, given.files.get("cpg_sites")
    if listing is None:
        raise InputError(
            f"{name} holds counts without positions. Give wgbstools' CpG.bed.gz of its genome as --cpg_sites."
        )
    with LIST_LOCK:
        sites = _in_wgbstools_order(listing, listing.stat().st_mtime_ns)
    cell = np.dtype("<u2" if ".lbeta" in name[-9:] else "u1")
    size = 2 * cell.itemsize * len(sites)
    with opened(given.path) as file:
        content = file.read(size + 1)
    if len(content) != size:
        raise InputError(
            f"{name} is {'longer' if len(content) > size else 'shorter'} than the {size:,} bytes that the "
            f"{len(sites):,} CpGs of {listing.name} take. It is cut short, or was made with another list of CpGs."
        )
    counts = np.frombuffer(content, cell).reshape(-1, 2)
    for rows in (slice(first, first + ROWS) for first in range(0, len(sites), ROWS)):
        chrom, pos = sites["chrom"].array[rows], sites["pos"].to_numpy()[rows]
        yield Calls(chrom=chrom, pos=pos, minus=False, methylated=counts[rows, 0], coverage=counts[rows, 1])


@lru_cache(1)
def _in_wgbstools_order(path: Path, _changed: int) -> Any:
    sites, ordered = read_cpg_sites(path)
    if not ordered:
        raise InputError(
            f"{path.name} is not sorted as wgbstools sorts a genome (chr1, chr2, ..., chrX), so it may not give "
            "the order of a .beta file. Give wgbstools' own CpG.bed.gz as --cpg_sites."
        )
    return sites


READER = BinaryReader(name="wgbstools", description="wgbstools .beta or .lbeta", recognise=recognise, load=load)
