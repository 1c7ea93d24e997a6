"""Public manifests, masks and engines' tables: fetched once into a cache, before any analysis."""

import hashlib
import logging
import os
import re
from pathlib import Path

lazy import pooch
lazy import requests

from epiloom.contract import PublicFile
from epiloom.errors import InputError
from epiloom.readers.arrays import CHECKSUMS
from epiloom.readers.text import CHUNK_BYTES, opened, peek
from epiloom.support.caches import cache_folder
from epiloom.support.paths import at_home

SILENCE = 20  # seconds without an answer, after which the network counts as absent
log = logging.getLogger("epiloom")


def is_url(address: str) -> bool:
    return "://" in address


def mirrored(url: str, mirror: str | None) -> str:
    """The same file in the mirror, if there is one."""
    mirror = mirror or at_home(os.environ.get("EPILOOM_MIRROR", ""))
    build = re.search(r"/goldenPath/(\w+)/", url)  # UCSC's files have one name in every build
    return f"{mirror.rstrip('/')}/{f'{build[1]}.' if build else ''}{url.rpartition('/')[2]}" if mirror else url


def advice(option: str, url: str) -> str:
    otherwise = ", or run with --mask none to keep probes on SNPs and cross-reactive ones" if option == "mask" else ""
    return f"Fetch {url} on a connected machine and give it as --{option}{otherwise}."


def local_path(option: str, address: str, sha256: str = "") -> Path:
    """The file itself, or its copy in the cache, which must have this checksum or else that of its first download."""
    if not is_url(address):
        return Path(address)
    try:
        return download(address, cached(address), sha256)
    except InputError as error:
        raise InputError(f"The public {option} could not be downloaded ({error}). {advice(option, address)}") from None


def pinned_path(file: PublicFile, address: str) -> Path:
    """A checked copy of an engine's public file. `address` is its own, the mirror's, or a staged copy's."""
    how = f"Put a copy of {file.url} in a folder, as `epiloom fetch` does, and give that folder as --mirror."
    if is_url(address):
        if not (path := cached(address)).exists():
            log.warning("Downloading %s. Terms of use: %s", file.credit, file.terms)
        try:
            return download(address, path, file.sha256)
        except InputError as error:
            raise InputError(f"{path.name} could not be downloaded ({error}). {how}") from None
    if not os.access(address, os.R_OK):
        raise InputError(f"The mirror has no {address}. {how}")
    if hashlib.sha256(Path(address).read_bytes()).hexdigest() != file.sha256:
        raise InputError(f"{address} is not the published file: its checksum differs. {how}")
    return Path(address)


def cached(url: str) -> Path:
    """Where the cache keeps this address."""
    name = Path(hashlib.sha256(url.encode()).hexdigest()[:16], url.rpartition("/")[2])
    chosen = at_home(os.environ.get("EPILOOM_CACHE", ""))
    cache = Path(chosen or pooch.os_cache("epiloom"))
    if not chosen and not os.access(cache / name, os.R_OK):  # a read-only home may hold it already
        cache = cache_folder(cache)
    return cache / name


def download(url: str, path: Path, sha256: str = "") -> Path:
    """Fetch a file unless `path` has it intact. Raises `InputError` with the cause alone.

    Without a checksum given here or published beside it, that of the first download is kept and used from then on.
    """
    pooch.get_logger().setLevel("WARNING")
    sha256 = sha256 or CHECKSUMS.get(path.name, "")
    record = path.with_name(f"{path.name}.sha256")
    known = sha256 or (record.read_text().partition(" ")[0] if record.exists() else "")

    def fetch(url: str, file: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=SILENCE, chunk_size=CHUNK_BYTES)(url, file, None)
        if not sha256:
            _check_whole(Path(file))

    try:
        if first_time := not known:
            known = sha256 = _published(url)
        pooch.retrieve(url, known or None, path.name, path.parent, downloader=fetch)
        if first_time:
            record.write_text(f"{pooch.file_hash(str(path))}  {path.name}\n")
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        cause = f"the server answered {status}" if status else "no connection, or it broke"
    except InputError:
        cause = "what arrived was not a whole table"
    except ValueError:
        first = f"it differs from the first download, whose checksum is in {record}"
        cause = "what arrived does not have the published checksum" if sha256 else first
    except OSError as error:
        cause = f"{path.parent} cannot be written: {error.strerror}; set EPILOOM_CACHE to another folder"
    else:
        return path
    raise InputError(cause)


def _published(url: str) -> str:
    """The file's checksum in the SHA256SUMS of its folder, if its publisher keeps one there."""
    folder, _, name = url.rpartition("/")
    answer = requests.get(f"{folder}/SHA256SUMS", timeout=SILENCE)
    listed = re.search(rf"(?m)^([0-9a-f]{{64}}) [ *](?:\./)?{re.escape(name)}\s*$", answer.text)
    return listed[1] if listed else ""


def _check_whole(path: Path) -> None:
    """Keep a proxy's login page, or half a file, out of the cache."""
    if "".join(peek(path).lines).lstrip().startswith("<"):
        raise InputError
    with opened(path) as file:
        while file.read(CHUNK_BYTES):
            pass
