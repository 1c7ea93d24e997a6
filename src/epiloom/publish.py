"""Results appear whole or not at all, and an earlier run is set aside, never overwritten."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from epiloom.errors import InputError

RECORD = "run.json"  # the last file in and the first out: while it is there, the results are whole
UNFINISHED = ".unfinished"
EARLIER = ".earlier"


@contextmanager
def staging(outdir: Path) -> Iterator[tuple[Path, Path]]:
    """A folder for work and one for results. On success the results move into `outdir`."""
    scratch = outdir / UNFINISHED
    scratch.mkdir(parents=True, exist_ok=True)
    with (scratch / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {outdir}. Choose another --outdir.") from None
        work, results = scratch / "work", scratch / "results"
        try:
            for folder in (work, results):
                shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
                folder.mkdir()
            yield work, results
            _replace(outdir, results)
        finally:
            shutil.rmtree(scratch)


def _replace(outdir: Path, results: Path) -> None:
    new = sorted(entry.name for entry in results.iterdir() if entry.name != RECORD)
    old = [name for name in dict.fromkeys([RECORD, *_listed(outdir), *new]) if (outdir / name).exists()]
    if old:
        earlier = outdir / EARLIER / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
        earlier.mkdir(parents=True)
        for name in old:
            (outdir / name).rename(earlier / name)
    for name in [*new, RECORD]:
        (results / name).rename(outdir / name)


def _listed(outdir: Path) -> list[str]:
    """The entries of `outdir` that an earlier run says it wrote. Anything else is the user's."""
    try:
        outputs = json.loads((outdir / RECORD).read_text())["outputs"]
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return []
    tops = {name.partition("/")[0] for name in outputs}
    return [entry.name for entry in outdir.iterdir() if entry.name in tops]
