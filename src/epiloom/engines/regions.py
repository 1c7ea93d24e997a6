"""Step: the regions of a block, shared by the region tests that do not find their own."""

from pathlib import Path

from epiloom.engines.finding import find_regions, given_regions
from epiloom.engines.work import Work
from epiloom.support import store


def find(finder: Work, targets: Path, block: Path, out: Path) -> None:
    """`targets` holds the intervals of --regions or --within, under that name, or nothing."""
    data, intervals = finder.block(block), store.load(targets)
    if "regions" in intervals:
        regions = given_regions(data, intervals["regions"])
    else:
        regions = find_regions(finder.task, data, intervals.get("within"))
    store.save(out, {"regions": regions})
