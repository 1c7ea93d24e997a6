"""Illumina's IDAT files, from the scanner's intensities to betas. This module is light enough for the plan step."""

from epiloom.contract import hookimpl
from epiloom.readers.idat.binary import MAGIC, PAIR, other_colour
from epiloom.readers.reader import BinaryReader
lazy from epiloom.readers.idat.pair import load_pair


@hookimpl
def epiloom_readers() -> list[BinaryReader]:
    return [
        BinaryReader(
            name="idat",
            description="Illumina's green and red IDAT files",
            recognise=lambda name, start: start.startswith(MAGIC) or bool(PAIR.fullmatch(name)),
            load=lambda given: [load_pair(given)],
            partner=other_colour,
        )
    ]
