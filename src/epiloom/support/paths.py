"""Paths as users type them, and as errors name them."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FROM_HOME = re.compile(r"~[\w.-]*/")


def at_home(text: str) -> str:
    """With a leading `~/` or `~name/` as a shell expands it. Any other tilde is part of a name."""
    return os.path.expanduser(text) if FROM_HOME.match(text) else text  # noqa: PTH111 (Path would tidy the rest)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name this file or folder if a write fails, since the system names only files that it cannot open."""
    try:
        yield
    except OSError as error:
        short = "requested and" in str(error)  # numpy gives no number
        if error.filename or not (short or error.errno in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)):
            raise
        cause = os.strerror(error.errno) if error.errno else "the disk took only part of it"
        raise OSError(error.errno, f"could not be written ({cause})", str(path)) from error
