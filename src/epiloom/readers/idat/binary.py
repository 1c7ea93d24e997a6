"""One IDAT file: its name, its fields, and the array that it is from."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.text import opened

MAGIC, VERSION = b"IDAT", 3
COUNT, ADDRESSES, MEANS, BEADS, SLIDE, POSITION = 1000, 102, 104, 107, 402, 404  # the fields' codes
PAIR = re.compile(r"(?P<stem>.*)_(?P<colour>Grn|Red)(?P<ending>\.idat(\.gz)?)", re.IGNORECASE | re.DOTALL)
DAMAGE = ValueError, LookupError, OverflowError, struct.error
DETECTION_P = 0.05  # SeSAMe's limit
MAX_BYTES = 2**26  # about five times the largest array's
# How many addresses each array's files hold. It varies between lots of one array.
SIZES = {
    "HM27": range(54_000, 56_001),
    "MM285": range(315_000, 363_000),
    "MSA": range(384_400, 384_601),
    "HM450": range(622_000, 623_001),
    "EPIC": range(1_032_000, 1_054_000),
    "EPICv2": range(1_100_000, 1_109_000),
}


@dataclass(frozen=True)
class Idat:
    addresses: Array  # int32, a kind of bead each
    means: Array  # uint16 intensities
    beads: Array  # uint8: how many were averaged
    slide: str
    position: str

    @property
    def array(self) -> str | None:
        return array_of(len(self.addresses))


def array_of(count: int) -> str | None:
    return next((name for name, size in SIZES.items() if count in size), None)


def count_addresses(start: bytes) -> int:
    """From a file's first kilobyte, where scanners put the number; 0 if it is not there."""
    try:
        return _header(start)[1] if start.startswith(MAGIC) else 0
    except DAMAGE:
        return 0


def other_colour(address: str) -> str | None:
    """The red file of a green one, and the reverse, spelt in the same case."""
    if not (parts := PAIR.fullmatch(address)):
        return None
    colour = "Red" if parts["colour"].lower() == "grn" else "Grn"
    if not parts["colour"].istitle():
        colour = colour.lower() if parts["colour"].islower() else colour.upper()
    return f"{parts['stem']}_{colour}{parts['ending']}"


def read_idat(path: Path) -> Idat:
    """No length in the file allocates anything: each field is a view of the bytes that are really there."""
    with opened(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is larger than {MAX_BYTES // 2**20} MB, which is the limit for an IDAT file.")
    if not data.startswith(MAGIC):
        raise InputError(f"{path.name} is {'not an IDAT file' if data else 'empty'}. Copy or download it again.")
    if data[4:8] == struct.pack("<i", 1):
        raise InputError(f"{path.name} is an encrypted IDAT file, as expression arrays give. It holds no methylation.")
    try:
        return _fields(data)
    except DAMAGE:
        raise InputError(f"{path.name} is cut short or damaged. Copy or download it again.") from None


def _header(data: bytes) -> tuple[dict[int, int], int]:
    """Where each field begins, and the number of addresses."""
    version, n_fields = struct.unpack_from("<qI", data, len(MAGIC))
    offsets = dict(np.frombuffer(data, "<u2,<u8", min(n_fields, 2**16), 16).tolist())
    if version != VERSION:
        raise ValueError
    return offsets, struct.unpack_from("<I", data, offsets[COUNT])[0]


def _fields(data: bytes) -> Idat:
    offsets, count = _header(data)
    if max(offsets.values()) >= len(data):
        raise ValueError
    columns = []
    for code, kind in ((ADDRESSES, "<i4"), (MEANS, "<u2"), (BEADS, "u1")):
        columns.append(np.frombuffer(data, kind, count, offsets[code]))
        if (
            not count
            or sum(offsets[code] <= other < offsets[code] + columns[-1].nbytes for other in offsets.values()) > 1
        ):
            raise ValueError  # it runs into the next field
    slide, position = (_text(data, offsets[code]) if code in offsets else "" for code in (SLIDE, POSITION))
    return Idat(columns[0], columns[1], columns[2], slide, position)


def _text(data: bytes, offset: int) -> str:
    """A length and its bytes. The length takes one byte below 128, and no slide or position is longer."""
    if data[offset] >= 128:
        raise ValueError
    return struct.unpack_from(f"{data[offset]}s", data, offset + 1)[0].decode(errors="replace").strip()
