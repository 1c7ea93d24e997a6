"""Where to keep a cache when its usual folder cannot be written, as with a cluster's read-only home."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def cache_folder(usual: Path) -> Path:
    """`usual` if it can be written or made. Otherwise a folder of that name in the temporary folder, for this user."""
    try:
        tempfile.TemporaryFile(dir=next(filter(os.path.lexists, [usual, *usual.parents]))).close()
    except OSError:
        return _private_folder() / usual.name
    return usual


@cache
def _private_folder() -> Path:
    """The same one in every run, so that kernels are compiled once."""
    folder = Path(tempfile.gettempdir(), f"epiloom-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    # A cache holds code, so one that another user could have filled is never read.
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o022:
        return folder
    folder = Path(tempfile.mkdtemp(prefix="epiloom-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
