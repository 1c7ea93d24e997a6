"""Results appear whole or not at all. Only the files that an earlier run lists are set aside, and none is overwritten.

lib/Publish.groovy does the same under Nextflow.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from epiloom.errors import InputError

RECORD = "run.json"  # the last file in and the first out: while it is there, the results are whole
MOVING = ".moving.json"  # the record's name while its files move, so that they are known as ours after a crash
UNFINISHED = ".unfinished"
EARLIER = ".earlier"
NAMED = 5  # files named in one error


@contextmanager
def staging(outdir: Path, outputs: Sequence[str]) -> Iterator[Path]:
    """A folder to work in. On success, what its folder `results` holds moves into `outdir`."""
    scratch = outdir / UNFINISHED
    if os.path.lexists(scratch) and not _is_scratch(scratch):
        refuse_files(outdir, [UNFINISHED])
    scratch.mkdir(parents=True, exist_ok=True)
    with (scratch / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {outdir}. Choose another --outdir.") from None
        work = scratch / "work"
        try:
            check_outdir(outdir, outputs)
            shutil.rmtree(work, ignore_errors=True)  # left by a run that was killed
            (work / "results").mkdir(parents=True)
            yield work
            _replace(outdir, work / "results")
        finally:
            shutil.rmtree(scratch)


def check_outdir(outdir: Path, outputs: Sequence[str]) -> None:
    """Refuse a user's file at or below any of these names. Hidden ones, as file browsers leave, can stay."""
    others = _files(outdir, [*outputs, RECORD, MOVING]) - _earlier_files(outdir)
    clashes = [name for name in others if "/." not in name]
    if os.path.lexists(outdir / EARLIER) and not (outdir / EARLIER).is_dir():
        clashes.append(EARLIER)
    refuse_files(outdir, clashes)


def refuse_files(outdir: Path, names: Iterable[str]) -> None:
    if names := sorted(names):
        shown = ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if len(names) > NAMED else "")
        raise InputError(
            f"Files that no earlier run lists are in the way in {outdir}: {shown}. "
            "Move them, or choose another --outdir."
        )


def _is_scratch(folder: Path) -> bool:
    if not folder.is_dir(follow_symlinks=False):
        return False
    names = {entry.name for entry in folder.iterdir()}
    return not names or {"lock"} <= names <= {"lock", "work", "results"}


def _replace(outdir: Path, results: Path) -> None:
    new, old = _files(results, [entry.name for entry in results.iterdir()]), _earlier_files(outdir)
    refuse_files(outdir, (name for name in {*new, MOVING} - old if os.path.lexists(outdir / name)))  # made meanwhile
    if old:
        earlier = outdir / EARLIER / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
        if RECORD in old:
            (outdir / RECORD).rename(outdir / MOVING)
        _move(old - {RECORD, MOVING}, outdir, earlier)
        (outdir / MOVING).rename(earlier / RECORD)
    (results / RECORD).rename(outdir / MOVING)
    _move(new - {RECORD}, results, outdir)
    (outdir / MOVING).rename(outdir / RECORD)


def _move(names: set[str], source: Path, target: Path) -> None:
    """File by file, since a folder may hold others."""
    folders = sorted({folder for name in names for folder in PurePosixPath(name).parents[:-1]})
    target.mkdir(parents=True, exist_ok=True)
    for folder in folders:
        (target / folder).mkdir(exist_ok=True)
    for name in names:
        (source / name).rename(target / name)
    for folder in reversed(folders):
        with suppress(OSError):  # not empty
            (source / folder).rmdir()


def _earlier_files(outdir: Path) -> set[str]:
    """An earlier run's record, and those of its outputs that are still there. Anything else is the user's."""
    records = {name: listed for name in (RECORD, MOVING) if (listed := _listed(outdir / name)) is not None}
    listed = set().union(*records.values())
    tops = {name.partition("/")[0] for name in listed} - {"", ".", ".."}
    return records.keys() | (listed & _files(outdir, tops))


def _listed(record: Path) -> set[str] | None:
    """None unless Epiloom wrote this file: other programs use the name too."""
    with suppress(OSError, ValueError):
        match json.loads(record.read_bytes()):
            case {"versions": {"epiloom": _}, "outputs": dict(outputs)}:
                return set(outputs)
    return None


def _files(folder: Path, tops: Iterable[str]) -> set[str]:
    """The files at or below these entries of `folder`. A link counts as a file, and is never followed."""
    found = set()
    for top in tops:
        if (folder / top).is_dir(follow_symlinks=False):
            for parent, _, names in (folder / top).walk():
                prefix = parent.relative_to(folder).as_posix()
                found |= {f"{prefix}/{name}" for name in names}
        elif os.path.lexists(folder / top):
            found.add(top)
    return found
