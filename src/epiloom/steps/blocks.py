"""Steps that region tests and screens share: survey blocks, learn, fit blocks.

Files that come from blocks are named after them, so that sorting by name gives genome order.
`regions` is the folder of the regions step's files, for an engine that asked for them.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from epiloom import rounds, store
from epiloom.steps.work import Work


def survey(work: Work, regions: Path | None, block: Path, out: Path) -> None:
    store.save(out, work.task.call("survey", block=work.block(block, regions)))


def learn(work: Work, surveys: Iterable[Path], out: Path) -> None:
    store.save(out, work.task.call("learn", rows=stacked(surveys)) or {})


def fit(work: Work, regions: Path | None, learned: Path | None, block: Path, out: Path) -> None:
    store.save(out, rounds.fit(work.task, work.block(block, regions), store.load(learned), block.stem))


def stacked(parts: Iterable[Path]) -> dict[str, Any]:
    return rounds.stack([store.load(path) for path in sorted(parts, key=lambda path: path.name)])
