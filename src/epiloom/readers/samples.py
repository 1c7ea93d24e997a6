"""Choosing the reader of a per-sample file. Light enough for the plan step."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from epiloom.errors import InputError, PluginError
from epiloom.readers import unusable
from epiloom.readers.headers import PROBE
from epiloom.readers.reader import BinaryReader, Reader
from epiloom.readers.rows import Rows, find_rows
from epiloom.readers.text import opened
from epiloom.support import entry_points
from epiloom.support.problems import listed


@dataclass(frozen=True)
class Offered:
    readers: dict[str, Reader | BinaryReader]
    broken: list[str]  # why plugins could not be used; told only to a run that finds no reader


@cache
def offered() -> Offered:
    """The built-in readers first, so that no plugin can take one of their names."""
    found = Offered({}, [])
    points = [point for same_name in entry_points.installed(entry_points.READERS).values() for point in same_name]
    for point in sorted(points, key=lambda point: not point.module.startswith("epiloom.")):
        try:
            for reader in entry_points.register(point).hook.epiloom_readers():
                if found.readers.setdefault(reader.name, reader) is not reader:
                    found.broken.append(f"Plugin '{point.name}' offers format '{reader.name}', whose name is taken.")
        except PluginError as error:
            found.broken.append(str(error))
        except Exception as error:
            found.broken.append(f"Plugin '{point.name}' gave no readers: {type(error).__name__}: {error}")
    return found


def check_format(name: str | None) -> None:
    if name and name not in offered().readers:
        known = ", ".join(offered().readers)
        raise InputError(f"--format {name} is not a format of per-sample files. They are {known}.", *offered().broken)


def binary_readers() -> list[BinaryReader]:
    return [reader for reader in offered().readers.values() if isinstance(reader, BinaryReader)]


def choose_binary(path: Path) -> BinaryReader | None:
    with opened(path) as file:
        start = file.read(1024)
    return next((reader for reader in binary_readers() if reader.recognise(path.name, start)), None)


def partner_of(address: str) -> str | None:
    """The second file, if this is the first of a pair."""
    return next(filter(None, (reader.partner(address) for reader in binary_readers())), None)


def choose(path: Path, format: str | None) -> tuple[Reader, Rows]:
    """The reader that is sure of this file. `format` settles it where none is, or several are."""
    check_format(format)
    rows, broken = find_rows(path), list(offered().broken)
    readers = {name: reader for name, reader in offered().readers.items() if isinstance(reader, Reader)}
    verdicts = {}
    for name, reader in readers.items():
        try:
            verdicts[name] = reader.recognise(rows.head)
        except InputError as error:
            broken.insert(0, f"{path.name} {error}")
        except Exception as error:
            broken.append(f"Reader '{name}' failed on {path.name}: {type(error).__name__}: {error}")
    sure = [name for name, verdict in verdicts.items() if verdict]
    possible = sure + [name for name, verdict in verdicts.items() if verdict is None]
    if format in possible or len(sure) == 1:
        return readers[format if format in possible else sure[0]], rows
    if possible:
        options = " or ".join(f"--format {name} ({offered().readers[name].description})" for name in sure or possible)
        raise InputError(f"The layout of {path.name} cannot be told from its rows. If it is so, give {options}.")
    if cause := unusable.cause(rows.head):
        raise InputError(f"{path.name} {cause}")
    if refusals := [reason for reason in broken if reason.startswith(f"{path.name} ")]:
        raise InputError(refusals[0])
    raise InputError(
        f"{path.name} is {f'not {format}, nor ' if format else 'not '}in any known layout of per-sample files "
        f"({', '.join(offered().readers)}). Its first row holds {listed(rows.head.rows[0], 12)}.",
        *broken,
    )


def first_probes(path: Path, format: str | None) -> list[str]:
    """The first probes of a file that names them and gives no positions; otherwise none."""
    if choose_binary(path):
        return []
    return [row[0] for row in choose(path, format)[1].head.rows if PROBE.fullmatch(row[0])]
