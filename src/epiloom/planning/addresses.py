"""Which files a run needs, and whether they are there."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from epiloom.design import Sheet
from epiloom.errors import InputError
from epiloom.ingest.settings import CLASSES
from epiloom.planning.options import tagged
from epiloom.planning.settings import Settings
from epiloom.readers import arrays
from epiloom.readers.downloads import advice, is_url, mirrored
from epiloom.readers.headers import MASK_NAMES, RELATION_NAMES, find, manifest_table
from epiloom.readers.text import estimate_lines
from epiloom.support.paths import at_home
from epiloom.support.problems import Problems, quoted

COORDINATES, ORDERING = ".coord.tsv.gz", ".ordering.tsv.gz"
CONFINE = "EPILOOM_CONFINE"  # on a shared server, the folder outside which a user may name no file


def given_files(settings: Settings) -> dict[str, str]:
    """The addresses among the options, by option."""
    files = {option: address for option in tagged(Settings, "file") if (address := getattr(settings, option))}
    if files.get("mask", "").lower() == "none":
        del files["mask"]
    if settings.within in CLASSES:
        del files["within"]
    if files.get("manifest", "").endswith(COORDINATES):  # the Zhou lab keeps the probes' names in a second file
        files["manifest_ids"] = files["manifest"].removesuffix(COORDINATES).rpartition(".")[0] + ORDERING
    return files


def _confined(address: str) -> str:
    """A path outside `CONFINE` is an error and no mere fault, so that nothing goes on to open it or say if it exists.

    Links are not followed: the server made them.
    """
    folder = os.environ.get(CONFINE)
    if folder and not Path(os.path.abspath(address)).is_relative_to(os.path.abspath(folder)):  # noqa: PTH100
        raise InputError(f"{quoted(address)} is not among this job's files. Name each by itself, without a folder.")
    return address


def fault(address: str) -> str | None:
    """Why a file that the user names cannot be read on this machine, if it cannot."""
    return _unreadable(_confined(address))


def _unreadable(address: str) -> str | None:
    if is_url(address):
        return "is a URL, which only the Nextflow pipeline stages"
    if not os.path.exists(address):  # noqa: PTH110 (it answers False for an impossible name, where Path raises)
        return "does not exist"
    if not Path(address).is_file():
        return "is a folder or a pipe, not a file"
    return None if os.access(address, os.R_OK) else "may not be read"


def check_files(files: Mapping[str, str], problems: Problems) -> dict[str, str]:
    """Those that can be read."""
    hints = {
        "within": f" It takes a BED file, or one of {', '.join(CLASSES)}.",
        "manifest_ids": " It names the probes of the coordinates in --manifest, and must lie beside them.",
    }
    faults = {option: why for option, address in files.items() if (why := fault(address))}
    for option, why in faults.items():
        problems.append(f"--{option.removesuffix('_ids')} {files[option]} {why}.{hints.get(option, '')}")
    return {option: address for option, address in files.items() if option not in faults}


def sample_files(
    sheet: Sheet, sheet_address: str, in_task: bool, problems: Problems, column: str = "file"
) -> dict[str, str]:
    """Each sample's file. A relative path starts at the sheet's folder, also in an object store."""
    if column not in sheet.columns:
        raise InputError(
            f"Give --matrix, or a column 'file' in {sheet.name} with each sample's own file. "
            "For IDAT files, the columns Sentrix_ID and Sentrix_Position will do."
        )
    folder = sheet_address[: sheet_address.rfind("/") + 1]
    files: dict[str, str] = {}
    owners: dict[str, str] = {}
    for sample, cell in zip(sheet.samples, sheet.columns[column], strict=True):
        if cell is None:
            problems.append(f"{sheet.where(sample, column)} has no value.")
            continue
        path = cell.replace("\\", "/")  # as written on Windows
        address = path if is_url(path) or path.startswith(("/", "~/")) else folder + path
        address = address if in_task else _confined(at_home(address))
        if is_url(folder) and address.startswith(folder):  # an object store does not resolve ".."
            scheme, _, rest = address.partition("://")
            address = f"{scheme}://{posixpath.normpath(rest)}"
        files[sample] = address
        if (owner := owners.setdefault(posixpath.normpath(address), sample)) != sample:
            problems.append(f"{sheet.where(sample, column)}: {quoted(cell)} is also the file of {quoted(owner)}.")
    return files


def public_files(
    settings: Settings, probes: Sequence[str], rows: int, placed: bool, manifest: str | None, told: str | None = None
) -> tuple[str | None, dict[str, str]]:
    """The array, if it is known, and the addresses of the public files that the run needs.

    `probes` are the first of about `rows`, `placed` says that the data has its own positions, and `manifest` is a
    local copy of the user's. `told` is the array, where the files say which.
    """
    header: list[str] = []
    listed: tuple[list[str], int] = [], 0
    if manifest:
        table, column, _ = manifest_table(Path(manifest), settings.genome, named=not manifest.endswith(COORDINATES))
        names = [] if column is None else [row[column] for row in table.rows if column < len(row)]
        header, listed = table.header, (names, estimate_lines(Path(manifest)) if probes else 0)
    has_mask = find(header, MASK_NAMES) is not None
    array = settings.array or told or arrays.recognise(probes, rows, settings.genome, listed)
    files = {}
    if not settings.manifest and not placed:
        if array is None:
            raise InputError(
                f"The data's rows, such as {quoted(next(iter(probes), ''))}, are neither Illumina probes nor positions "
                "such as chr1:10469. Give --manifest: a table with the columns probe, chrom and pos."
            )
        files["manifest"] = arrays.public_manifest(array, settings.genome)
    elif not settings.array and rows not in arrays.WHOLE:  # too little to go by, and no manifest will confirm it
        array = None
    if array and settings.mask is None and not has_mask:
        files["mask"] = arrays.public_mask(array)
    has_islands = find(header, RELATION_NAMES) is not None or files.get("manifest", "").startswith(arrays.ILLUMINA)
    needs_islands = CLASSES.get(settings.within or "") == "islands" and not settings.islands and not has_islands
    if needs_islands and (islands := arrays.public_islands(settings.genome)):
        files["islands"] = islands
    return array, files


def in_mirror(public: Mapping[str, str], mirror: str | None, problems: Problems | None) -> dict[str, str]:
    """Where to take the public files from. With `problems`, a folder is checked for them."""
    files = {option: mirrored(url, mirror) for option, url in public.items()}
    for option, address in files.items():
        if problems is not None and not is_url(address) and _unreadable(address):
            problems.append(f"The mirror has no {address}. {advice(option, public[option])}")
    return files
