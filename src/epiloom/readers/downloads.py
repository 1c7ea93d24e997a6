"""Public manifests and masks: fetched once into a cache, before any analysis."""

import hashlib
import os
from pathlib import Path

lazy import pooch
lazy import requests

from epiloom.errors import InputError
from epiloom.readers.text import CHUNK_BYTES, opened, peek
from epiloom.support.caches import cache_folder
from epiloom.support.paths import at_home

SILENCE = 20  # seconds without an answer, after which the network counts as absent


def is_url(address: str) -> bool:
    return "://" in address


def mirrored(url: str, mirror: str | None) -> str:
    """The same file in the mirror, if there is one."""
    mirror = mirror or at_home(os.environ.get("EPILOOM_MIRROR", ""))
    return f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}" if mirror else url


def advice(option: str, url: str) -> str:
    otherwise = ", or run with --mask none to keep probes on SNPs and cross-reactive ones" if option == "mask" else ""
    return f"Fetch {url} on a connected machine and give it as --{option}{otherwise}."


def local_path(option: str, address: str) -> Path:
    """The file itself, or its copy in the cache. A copy that no longer has its first checksum is fetched again."""
    if not is_url(address):
        return Path(address)
    pooch.get_logger().setLevel("WARNING")
    name = Path(hashlib.sha256(address.encode()).hexdigest()[:16], address.rpartition("/")[2])
    chosen = at_home(os.environ.get("EPILOOM_CACHE", ""))
    cache = Path(chosen or pooch.os_cache("epiloom"))
    if not chosen and not os.access(cache / name, os.R_OK):  # a read-only home may hold it already
        cache = cache_folder(cache)
    path = cache / name
    record = path.with_name(f"{path.name}.sha256")
    known = record.read_text().partition(" ")[0] if record.exists() else ""

    def download(url: str, file: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=SILENCE, chunk_size=CHUNK_BYTES)(url, file, None)
        _check_whole(Path(file))

    try:
        pooch.retrieve(address, known or None, path.name, path.parent, downloader=download)
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        cause = f"the server answered {status}" if status else "no connection, or it broke"
    except InputError:
        cause = "what arrived was not a whole table"
    except ValueError:
        cause = f"it differs from the first download, whose checksum is in {record}"
    except OSError as error:
        cause = f"the cache {cache} cannot be written: {error.strerror}; set EPILOOM_CACHE to another folder"
    else:
        if not known:
            record.write_text(f"{pooch.file_hash(str(path))}  {path.name}\n")
        return path
    raise InputError(f"The public {option} could not be downloaded ({cause}). {advice(option, address)}")


def _check_whole(path: Path) -> None:
    """Keep a proxy's login page, or half a file, out of the cache."""
    if "".join(peek(path).lines).lstrip().startswith("<"):
        raise InputError
    with opened(path) as file:
        while file.read(CHUNK_BYTES):
            pass
