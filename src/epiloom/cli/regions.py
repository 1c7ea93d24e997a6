"""epiloom-regions."""

from functools import partial
from pathlib import Path

from epiloom.cli.rounds import opened
from epiloom.cli.task import executable, for_each
lazy from epiloom.engines import regions
lazy from epiloom.support import store


def find() -> None:
    """Find the regions of each block."""
    work = opened()
    for_each("blocks", partial(regions.find, work, Path("targets.zip")))
    store.save(Path("finder.zip"), work.about())


main = executable("Find co-methylated regions, blind to the phenotype.", find)
