"""Finding each sample's pair of IDAT files, and the manifests that give their arrays' addresses."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from epiloom.design import Sheet
from epiloom.errors import InputError
from epiloom.planning.addresses import fault
from epiloom.planning.settings import Settings
from epiloom.readers import arrays
from epiloom.readers.headers import find
from epiloom.readers.idat.binary import PAIR, SIZES, count_addresses
from epiloom.readers.idat.columns import address_columns
from epiloom.readers.samples import partner_of
from epiloom.readers.text import opened
from epiloom.support.paths import at_home
from epiloom.support.problems import Problems, listed, quoted

SLIDE = "sentrix_id", "sentrixbarcode_a", "sentrixbarcode", "sentrix_barcode", "slide"
POSITION = "sentrix_position", "sentrixposition_a", "sentrixposition", "array"
GEO, SCAN = r"GSM\d+", r"\d{10,}_R\d\dC\d\d"


def with_file_column(sheet: Sheet) -> tuple[Sheet, bool]:
    """A sheet without `file` may name its files in other ways. Also whether those must then be searched for."""

    def column(names: Iterable[str]) -> str | None:
        index = find(list(sheet.columns), names)
        return None if index is None else list(sheet.columns)[index]

    cells: list[str | None]
    if "file" in sheet.columns:
        return sheet, False
    if base := column(["basename"]):
        cells = sheet.columns[base]
    elif (slide := column(SLIDE)) and (position := column(POSITION)):
        problems, places = Problems(), zip(sheet.samples, sheet.columns[slide], sheet.columns[position], strict=True)
        cells = [_scan(sheet.where(sample, slide), number, place, problems) for sample, number, place in places]
        problems.stop()
    elif all(re.fullmatch(f"{GEO}(_.*)?|{SCAN}", name) for name in sheet.samples):
        cells = list(sheet.samples)
    else:
        return sheet, False
    return sheet.model_copy(update={"columns": sheet.columns | {"file": cells}}), not base


def _scan(where: str, slide: str | None, position: str | None, problems: Problems) -> str:
    if not slide or not position:
        problems.append(f"{where}: the slide and the position on it are both needed to find the IDAT files.")
    elif re.fullmatch(r"\d[.,]?\d{0,8}E\+?\d+", slide, re.IGNORECASE):
        problems.append(f"{where}: a spreadsheet has rounded the number to {quoted(slide)}. Type it again, as text.")
    elif re.fullmatch(r"\d+[.,]\d+(E\+?\d+)?", slide, re.IGNORECASE):
        slide = f"{float(slide.replace(',', '.')):.0f}"
    return f"{slide}_{(position or '').upper()}"


@dataclass
class Pairs:
    """Each sample's first file and the partner of that, as `Plan` holds them."""

    folder: str  # the sheet's
    search: bool  # there and in its folders, and under GEO's prefix
    in_task: bool  # which sees no folder, and so leaves patterns for Nextflow to try
    files: dict[str, str] = field(default_factory=dict)
    extra: dict[str, dict[str, str]] = field(default_factory=dict)
    alternatives: dict[str, list[str]] = field(default_factory=dict)

    def find(self, sheet: Sheet, given: Mapping[str, str], problems: Problems) -> None:
        owners: dict[str, str] = {}
        for sample, address in given.items():
            self.files[sample], partner = address, partner_of(address)
            parts = PAIR.fullmatch(address)
            if parts or self._is_stem(address):
                stem = parts["stem"] if parts else address
                first, second = (address, str(partner)) if parts else (f"{stem}_Grn.idat", f"{stem}_Red.idat")
                with problems.gathered():
                    first, partner = self._both(first, second, None if parts or self.search else address)
                    self.files[sample] = first
                if (owner := owners.setdefault(os.path.normpath(stem), sample)) != sample and given[owner] != address:
                    problems.append(f"{sheet.where(sample, 'file')}: {quoted(owner)} has the same pair of files.")
            if partner:
                self.extra[sample] = {"partner": partner}

    def _is_stem(self, address: str) -> bool:
        if self.search or self.in_task:
            return self.search or "." not in address.rpartition("/")[2]
        endings = (f"_{colour}.idat{gz}" for colour in ("Grn", "Red") for gz in ("", ".gz"))
        return bool(fault(address)) and not all(fault(address + ending) for ending in endings)

    def _both(self, first: str, second: str, bare: str | None) -> tuple[str, str]:
        """`bare` is a cell that may also be a file in itself."""
        if self.in_task:
            self.alternatives |= {bare or first: self._patterns(first), second: self._patterns(second)}
            return bare or first, second
        first, second = self._located(first), self._located(second)
        return (second, first) if fault(first) and not fault(second) else (first, second)

    def _patterns(self, address: str) -> list[str]:
        folder, slash, name = re.sub(r"[][*?{}]", r"\\\g<0>", address.removesuffix(".gz")).rpartition("/")
        names, folders = [name], [folder + slash]
        if self.search:
            names.append(re.sub(f"^({GEO})_(?=Grn|Red)", r"\1_*_", name) if name.startswith("GSM") else f"GSM*_{name}")
            folders += [f"{folder}{slash}*/", f"{folder}{slash}*/*/"]
        # The brackets make each a pattern. Nextflow returns a plain name whether or not the file exists.
        return [f"{where}{each[:-1]}[tT]{gz}" for where in folders for each in names for gz in ("", ".gz")]

    def _located(self, address: str) -> str:
        plain = address.removesuffix(".gz")
        if found := next((each for each in (address, plain, f"{plain}.gz") if not fault(each)), None):
            return found
        matches = self._nearby.get(Path(plain).name, {}) if self.search else {}
        if len(matches) > 1:
            raise InputError(f"{Path(plain).name} could be any of {listed(list(matches))}. Name it in a column 'file'.")
        return next(iter(matches.values()), address)

    @cached_property
    def _nearby(self) -> dict[str, dict[str, str]]:
        """What `_patterns` finds, from one listing: by each name that a file answers to, its path without any .gz."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for pattern in ("*.idat*", "*/*.idat*", "*/*/*.idat*"):
            for path in sorted(Path(self.folder).glob(pattern)):
                names = [name := path.name.removesuffix(".gz")]
                if geo := re.fullmatch(rf"({GEO})_(.*_)(\w+\.idat)", name):
                    names += [geo[2] + geo[3], f"{geo[1]}_{geo[3]}"]
                for each in names:
                    found[each].setdefault(str(path.with_name(name)), str(path))
        return found


def sizes(paths: Iterable[str]) -> list[int]:
    """The number of addresses in each of these files that is a sound IDAT file."""
    counts = []
    for path in paths:
        with Problems().gathered(), opened(Path(path)) as file:  # ingest reports on each file
            counts.append(count_addresses(file.read(1024)))
    return [count for count in counts if count]


def address_files(
    settings: Settings, told: list[str], files: Mapping[str, str], manifest: str | None, problems: Problems | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The public files that give addresses or mask further arrays; then the user's own files for further arrays.

    `told` are the arrays, the main one first, and `manifest` a local copy of the user's. `problems` is given where
    the user's files can be seen.
    """
    public, own = {}, {}
    others = list(settings.other_arrays)
    if not (manifest and ("manifest_ids" in files or address_columns(Path(manifest)))):
        if not told:
            raise InputError(
                "The IDAT files are from no array that Epiloom knows. Give a --manifest with the columns "
                "AddressA_ID, AddressB_ID and Color_Channel, as Illumina's has, or name the --array."
            )
        if manifest or not arrays.MANIFESTS.get((told[0], settings.genome), "").startswith(arrays.ILLUMINA):
            public["addresses"] = arrays.public_addresses(told[0])
        others = others or told[1:]
    for number, other in enumerate(others, 2):
        if other in SIZES:
            public[f"arrays/{number}.addresses"] = arrays.public_addresses(other)
            if settings.mask is None:
                public[f"arrays/{number}.mask"] = arrays.public_mask(other)
        else:
            own[f"arrays/{number}.addresses"] = other if problems is None else at_home(other)
            if problems is not None and (why := fault(at_home(other))):
                problems.append(f"--other_arrays {other} {why}. It takes manifests, or any of {', '.join(SIZES)}.")
    return public, own
