"""A sample's two haplotypes. They are read as its own file is, and kept beside its values as `values/N.PART.*`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.ingest.merging import Merged
from epiloom.readers.calls import save_calls
from epiloom.readers.reader import Given
from epiloom.readers.stored import Stored, open_calls

PARTS = "hap1", "hap2"


def save_haplotypes(own: Stored, files: Mapping[str, str], given: Given, format: str | None) -> None:
    """`files` holds the address of each part, which may be one file that tells them apart."""
    for part in PARTS:
        save_calls(own.about.sample, replace(given, path=Path(files[part]), haplotype=part), format, *_paths(own, part))
    first, second = (_stored(own, part) for part in PARTS)
    for each in (own, first, second):
        if each.about.kind != "counts":
            raise InputError(f"{each.about.file} holds no read counts, which haplotypes need.")
    # Two copies of one haplotype would look like an imprinting defect at every locus.
    if _checksums(first.values) == _checksums(second.values):
        raise InputError(
            f"{first.about.file} and {second.about.file} hold the same reads, so they are not two haplotypes."
        )


def haplotype_counts(own: Stored, union: Merged, rows: Array) -> Array | None:
    """`Sample.haplotypes` at these rows of the cohort's sites."""
    if own.about.problem or not _paths(own, PARTS[0])[0].exists():
        return None
    return np.stack([union.values(_stored(own, part), counts=True)[rows] for part in PARTS], axis=1)


def _paths(own: Stored, part: str) -> tuple[Path, Path]:
    return own.values.with_suffix(f".{part}.sites"), own.values.with_suffix(f".{part}.values")


def _stored(own: Stored, part: str) -> Stored:
    sites, values = _paths(own, part)
    return replace(open_calls([sites])[0], values=values)


def _checksums(path: Path) -> list[int]:
    with ZipFile(path) as bundle:
        return [member.CRC for member in bundle.infolist()]
