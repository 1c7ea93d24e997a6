"""epiloom-dmr."""

from functools import partial
from pathlib import Path

from epiloom.cli.rounds import RESULT, fit, learn, learned, opened, survey
from epiloom.cli.task import RESULTS, executable, for_each, list_results, parts
lazy from epiloom.engines import dmr
lazy from epiloom.support import store

GATHERED = Path("gathered.zip")


def gather() -> None:
    """Join the fits of all blocks, and control the false discovery rate."""
    work = opened()
    dmr.gather(work, parts(), learned(work), GATHERED)


def detail() -> None:
    """Take a closer look at each block's selected regions."""
    for_each("blocks", partial(dmr.detail, opened(), store.load(GATHERED)))


def tabulate() -> None:
    """Write the annotated tables, and the engine's part of the report."""
    dmr.finish(opened(), GATHERED, parts(), Path("annotation.zip"), RESULTS, RESULT)
    list_results()


main = executable("Test regions with a region-test engine.", survey, learn, fit, gather, detail, tabulate)
