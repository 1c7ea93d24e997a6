"""Steps: from a matrix's blocks to its samples. G numbers a group of samples, B a block and N a sample.

turn  per batch of blocks   out/pieces/G.B.npy
join  per group of samples  out/samples/N.arrow
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epiloom import store
from epiloom.cohort import Cohort
from epiloom.cuts import BATCH_VALUES, PART_VALUES, sample_batches
from epiloom.data import Sample, to_beta
from epiloom.parallel import each

STRIP = 256  # rows that are turned at once, so that they fit the cache
HELD_BLOCKS = 4  # by each thread of `turn_all`


def turn_all(cohort: Cohort, out: Path, threads: int) -> None:
    """Both steps on one machine."""
    blocks = sorted(out.glob("blocks/*.arrow"))
    each(lambda i: turn(cohort, blocks[i : i + HELD_BLOCKS], out), range(0, len(blocks), HELD_BLOCKS), threads)
    for group in range(len(_groups(cohort))):
        pieces = list(out.glob(f"pieces/{group:05}.*.npy"))
        join(cohort, out / "sites.zip", pieces, out, threads)
        for piece in pieces:
            piece.unlink()


def turn(cohort: Cohort, paths: Sequence[Path], out: Path) -> None:
    """`paths` are consecutive blocks, in order."""
    blocks = [store.load_block(path) for path in paths]
    strips = [block.values[first : first + STRIP] for block in blocks for first in range(0, len(block.values), STRIP)]
    (out / "pieces").mkdir(parents=True, exist_ok=True)
    for group, columns in enumerate(_groups(cohort)):
        piece = np.empty((columns.stop - columns.start, sum(map(len, strips))), np.float32)
        first = 0
        for strip in strips:
            values = strip[:, columns]
            piece[:, first : first + len(strip)] = (to_beta(values) if blocks[0].scale == "m" else values).T
            first += len(strip)
        np.save(out / "pieces" / f"{group:05}.{paths[0].stem}.npy", piece)


def join(cohort: Cohort, sites: Path, pieces: Sequence[Path], out: Path, threads: int) -> None:
    """`pieces` are all of one group's."""
    pieces, table = sorted(pieces, key=lambda path: path.name), store.load(sites)["sites"]
    group = _groups(cohort)[int(pieces[0].name.partition(".")[0])]
    names = cohort.sheet.samples[group]

    def write(batch: slice) -> None:
        beta = np.hstack([np.load(path, mmap_mode="r")[batch] for path in pieces])
        samples = [Sample(name, table, values) for name, values in zip(names[batch], beta, strict=True)]
        store.save_samples(out / "samples" / f"{group.start + batch.start:05}.arrow", samples)

    each(write, sample_batches(len(names), len(table), BATCH_VALUES, threads), threads)


def _groups(cohort: Cohort) -> list[slice]:
    return sample_batches(len(cohort.sheet.samples), cohort.run.n_cpgs, PART_VALUES)
