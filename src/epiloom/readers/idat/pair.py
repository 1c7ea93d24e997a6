"""A sample's green and red files: checked against each other and the manifest, and turned into betas."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.idat.addresses import Addresses, Rows, find_rows, read_addresses
from epiloom.readers.idat.binary import DETECTION_P, PAIR, Idat, read_idat
from epiloom.readers.idat.controls import control_ratios
from epiloom.readers.idat.normalise import Channel, normalise
from epiloom.readers.reader import Calls, Given
from epiloom.support.problems import Problems, quoted

MIN_MATCH = 0.9  # of the manifest's probes or of the file's addresses, since either may have been cut down
MIN_TYPE_1 = 20  # probes of each colour, from which background and dye bias are told
SAME_BEADS = 0.8  # correlation
BRIGHT = 2000  # an intensity that background does not reach
_opening = threading.Lock()  # so that threads share one reading of a manifest


def load_pair(given: Given) -> Calls:
    paths = _green_and_red(given)
    names = " and ".join(path.name for path in paths)
    green, red = _read_both(paths, names)
    manifest, rows = _fitting_manifest(green, paths[0].name, given.files)
    negative = rows.controls["row"].to_numpy()[rows.controls["kind"] == "negative"]
    channels = [Channel(*map(each.means.take, (rows.type1, rows.type2, negative))) for each in (green, red)]
    _check_colours(channels[0], channels[1], rows.red, names, manifest.name)
    result = normalise(channels[0], channels[1], rows.red)

    beads = np.minimum(green.beads, red.beads)
    failed = np.append(beads.take(rows.type1).min(axis=0), beads.take(rows.type2)) == 0
    failed[: len(result.red)] |= result.distorted & ~result.red
    intensity, beta = result.methylated + result.unmethylated, result.beta
    intensity[failed], result.detection[failed] = np.nan, 1
    beta[failed | (result.detection > np.float32(given.detection_p or DETECTION_P))] = np.nan
    measures = {
        "array": green.array or manifest.array or manifest.name,
        "slide": green.slide,
        "position": green.position,
        "green_failed": result.distorted,
        **control_ratios(rows.controls, green.means, red.means, beads),
    }
    return Calls(probe=rows.probes, beta=beta, intensity=intensity, detection=result.detection, measures=measures)


def _green_and_red(given: Given) -> list[Path]:
    """Only its name tells a file's colour."""
    parts = PAIR.fullmatch(given.path.name)
    if not parts or not given.partner:
        raise InputError(f"{given.path.name} is an IDAT file, but its name does not end in _Grn.idat or _Red.idat.")
    if not given.partner.exists():
        raise InputError(f"{given.path.name} is half of a pair, and the other half, {given.partner.name}, is missing.")
    return [given.path, given.partner][:: 1 if parts["colour"].lower() == "grn" else -1]


def _read_both(paths: list[Path], names: str) -> list[Idat]:
    problems, both = Problems(), []
    for path in paths:
        with problems.gathered():
            both.append(read_idat(path))
    problems.stop()
    green, red = both
    places = [f"{each.slide}_{each.position}" for each in both]
    if places[0] != places[1]:
        raise InputError(f"{names} are of two different samples, scanned at {' and '.join(map(quoted, places))}.")
    if not np.array_equal(green.addresses, red.addresses):
        raise InputError(f"{names} list different addresses, so they are of two different samples, or one is damaged.")
    if np.array_equal(green.means, red.means):
        raise InputError(f"{names} hold the same intensities, so one is a copy of the other.")
    # Both colours are read from the same beads, which tells even where the slide's number was taken out.
    beads = np.array([each.beads[:5000] for each in both], float)
    if beads.std(axis=1).all() and np.corrcoef(beads)[0, 1] < SAME_BEADS:
        raise InputError(f"{names} are of two different samples: their numbers of beads do not agree.")
    return both


@lru_cache(maxsize=4)
def _addresses(path: Path, changed: int) -> Addresses:
    return read_addresses(path)


@lru_cache(maxsize=8)
def _rows(manifest: Addresses, addresses: bytes) -> Rows:
    return find_rows(manifest, np.frombuffer(addresses, "<i4"))


def _fitting_manifest(idat: Idat, name: str, files: Mapping[str, Path]) -> tuple[Addresses, Rows]:
    """Arrays reuse each other's addresses for other probes, so a whole manifest must also be of the file's array."""
    paths = [files[option] for option in ("addresses", "manifest_ids", "manifest") if option in files][:1]
    paths += [path for option, path in files.items() if option.endswith(".addresses")]
    with _opening:
        manifests = [_addresses(path, path.stat().st_mtime_ns) for path in paths]
        fits = [
            (each, _rows(each, idat.addresses.tobytes()))
            for each in manifests
            if not (idat.array and each.array) or idat.array == each.array
        ]
    fits = [(each, rows) for each, rows in fits if max(rows.of_manifest, rows.of_file) >= MIN_MATCH]
    if not fits:
        what = f"is from the {idat.array} array" if idat.array else f"has {len(idat.addresses):,} addresses"
        raise InputError(
            f"{name} {what}, and does not fit {' or '.join(each.name for each in manifests) or 'any manifest'}. "
            "Give its own --manifest or, if the samples are from several arrays, add it to --other_arrays."
        )
    manifest, rows = max(fits, key=lambda fit: fit[1].of_manifest + fit[1].of_file)
    if min(rows.red.sum(), (~rows.red).sum()) < MIN_TYPE_1:
        raise InputError(
            f"{manifest.name} has fewer than {MIN_TYPE_1} type I probes of one colour in {name}, "
            "too few to tell the background. Give the array's whole manifest."
        )
    return manifest, rows


def _check_colours(green: Channel, red: Channel, designed_red: Array, names: str, manifest: str) -> None:
    """Nearly every type I probe is brighter in the colour that it was designed for. A blank array is left to QC."""
    tops = [each.type1.max(axis=0) for each in (green, red)]
    is_red = tops[1] > tops[0]
    agreement = is_red[designed_red].mean() - is_red[~designed_red].mean()
    if agreement < -0.5:
        raise InputError(f"{names} have their colours swapped: the green file holds the red signal. Swap their names.")
    if agreement < 0.2 and all((top > BRIGHT).mean() > 0.2 for top in tops):
        raise InputError(
            f"The colours of the probes in {names} are not those of {manifest}. "
            "The manifest is for another array, or the scan has failed."
        )
