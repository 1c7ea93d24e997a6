"""Steps that region tests and screens share: survey blocks, learn, fit blocks.

Files that come from blocks are named after them, so that sorting by name gives genome order.
`regions` is the folder of the regions step's files, for an engine that asked for them.
"""

from collections.abc import Iterable
from pathlib import Path

from epiloom.engines import rounds
from epiloom.engines.work import Work
from epiloom.support import store
from epiloom.support.store import stacked


def survey(work: Work, regions: Path | None, block: Path, out: Path) -> None:
    store.save(out, work.task.call("survey", block=work.block(block, regions)))


def learn(work: Work, surveys: Iterable[Path], out: Path) -> None:
    store.save(out, work.task.call("learn", rows=stacked(surveys)) or {})


def fit(work: Work, regions: Path | None, learned: Path | None, block: Path, out: Path) -> None:
    store.save(out, rounds.fit(work.task, work.block(block, regions), store.load(learned), block.stem))
