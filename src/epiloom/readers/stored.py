"""A batch of samples' calls between the steps of ingest. N numbers a sample, and C is a checksum.

sites/N.zip   what the sample's file was, and its positions by group of chromosomes
values/N.zip  its counts or betas
values/C.zip  a list of probes, once for all the samples that share it

The cohort's CpGs are settled from the sites alone, so that one task need not be given every value.
"""

import hashlib
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from epiloom.chromosomes import CACHED, LETTERS, ROMAN
from epiloom.data import Array
from epiloom.support import store
from epiloom.support.outputs import joined


class About(BaseModel):
    sample: str
    file: str
    problem: str | None = None  # why it could not be read
    sha256: str = ""
    partner: dict[str, str] = {}  # the `name` and `sha256` of the second file of a pair
    format: str = ""
    kind: Literal["counts", "betas", "probes"] | None = None
    known: bool = True  # every position is that of a CpG's C
    all_cytosines: bool = False  # not only those of CpGs
    rows: int = 0
    chromosomes: dict[str, str] = {}  # the file's spelling of each, by its canonical name
    chunks: dict[str, int] = {}  # by `group_of`
    shift: int = 0  # to add to its positions, which turned out to count from 0
    dropped: dict[str, int] = {}  # rows by their context or modification
    spike_ins: dict[str, tuple[int, int]] = {}  # methylated and all reads, by kind
    probes: str = ""  # the checksum of its list
    measures: dict[str, Any] = {}  # what its reader measured, for QC
    signals: bool = False  # it has intensities


@dataclass(frozen=True)
class Stored:
    about: About
    sites: Path
    values: Path

    @property
    def column(self) -> int:
        """The sample's place in the sheet."""
        return int(self.sites.stem)

    def calls(self, group: str, chromosomes: pd.Index, *fields: str) -> list[Array]:
        """Sorted keys, by these canonical names, and any of `methylated`, `coverage` and `beta`."""

        def read(path: Path, *names: str) -> list[Array]:
            with np.load(path) as bundle:
                chunks = range(self.about.chunks[group])
                return [np.concatenate([bundle[member(group, chunk, name)] for chunk in chunks]) for name in names]

        names, sizes, pos = read(self.sites, "names", "sizes", "pos")
        keys = (chromosomes.get_indexer(names).astype(np.int64) << 32).repeat(sizes) + self.about.shift
        keys += pos
        columns = [keys, *(read(self.values, *fields) if fields else [])]
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(keys, kind="stable")
            return [each[order] for each in columns]
        return columns

    def probes(self) -> pd.DataFrame:
        return load_probes(self.values.with_stem(self.about.probes))

    def probe_values(self, field: str) -> Array:
        """`beta`, `intensity` or `detection`, in the order of its probes. NaN if the file had none."""
        with np.load(self.values) as bundle:
            return bundle[field] if field in bundle else np.full(self.about.rows, np.nan, np.float32)


def open_calls(sites: Iterable[Path], values: Iterable[Path] = ()) -> list[Stored]:
    """The samples of these files, in the sheet's order."""
    beside = {path.name: path for path in values}
    return [
        Stored(
            About.model_validate_json(zipfile.Path(path, "about.json").read_bytes()), path, beside.get(path.name, path)
        )
        for path in sorted(sites, key=lambda path: path.name)
    ]


@lru_cache(CACHED)
def group_of(chrom: str) -> str:
    """A chromosome is stored alone. Scaffolds, which may be many thousands, follow each other and are stored as one."""
    if chrom in ROMAN or chrom in LETTERS or re.fullmatch(r"chr\d\d?[A-Z]?", chrom):
        return chrom
    return "numbered" if re.fullmatch(r"chr\d+", chrom) else "scaffolds"


def member(group: str, chunk: int, field: str) -> str:
    return f"{group}/{chunk}/{field}.npy"


def save_probes(probes: pd.DataFrame, folder: Path) -> str:
    """Save `probe`, with `chrom` and `pos` if the file gave them, under the checksum that is returned."""
    checksum = hashlib.sha256(joined(probe_names(probes)))
    if "pos" in probes:
        checksum.update(probes["pos"].to_numpy(np.float64).tobytes())
    if "array" in probes:
        checksum.update("\n".join(probes["array"].unique()).encode())
    path = folder / f"{checksum.hexdigest()}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(exist_ok=False)  # so that only one thread writes it
        store.save(path, {"probes": probes})
    return path.stem


def load_probes(path: Path) -> pd.DataFrame:
    return store.load(path)["probes"]


def probe_names(probes: pd.DataFrame) -> pa.Array:
    return pa.table(probes[["probe"]])["probe"].cast(pa.string()).combine_chunks()
