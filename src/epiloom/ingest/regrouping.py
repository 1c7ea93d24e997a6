"""Steps: from a large matrix's rows, in the file's order, to its blocks and samples.

P numbers a part of the genome, C a chunk of rows, G a group of samples, B a block and N a sample.

ingest   once       out/chunks/C.raw, routes.zip, parts/P.zip, sites.zip
scatter  per chunk   out/tiles/P.C.raw
arrange  per part   out/blocks/B.arrow, columns/G.B.npy
join     per group  out/samples/N.arrow
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epiloom.data import Sample, to_beta
from epiloom.ingest import cuts
from epiloom.ingest.cohort import Cohort, Plan
from epiloom.ingest.genome import Genome
from epiloom.support import store
from epiloom.support.parallel import each

CHUNK_ROWS = 256  # rows that are transposed at once, so that they fit the cache
HELD_BLOCKS = 4  # by each thread of `transpose_all`


def save_parts(genome: Genome, blocks: list[slice], n_samples: int, out: Path) -> None:
    """For each part, which rows it takes, and a `Genome` of only those."""
    routes = {}
    settings = {name: getattr(genome, name) for name in ("scale", "clip", "low", "high")}
    for number, (sites, part) in enumerate(cuts.parts(blocks, n_samples), 1):
        name, offsets = f"{number:05}", genome.offsets[sites.start : sites.stop + 1]
        routes[name], rows = np.unique(genome.rows[offsets[0] : offsets[-1]], return_inverse=True)
        own = {"sites": genome.sites.iloc[sites], "rows": rows, "offsets": offsets - offsets[0]}
        store.save(out / "parts" / f"{name}.zip", part | own | settings)
    store.save(out / "routes.zip", routes)


def scatter(cohort: Cohort, routes: Path, chunk: Path, out: Path) -> None:
    """A tile holds the chunk's rows that belong to one part, as bare values and still in the file's order."""
    values = np.memmap(chunk, np.float32, "r").reshape(-1, len(cohort.sheet.samples))
    first = int(chunk.stem) // values.shape[1]
    (out / "tiles").mkdir(parents=True, exist_ok=True)
    for part, rows in store.load(routes).items():
        own = rows[slice(*rows.searchsorted([first, first + len(values)]))]
        values[own - first].tofile(out / "tiles" / f"{part}.{chunk.stem}.raw")


def arrange(plan: Plan, cohort: Cohort, part: Path, tiles: Sequence[Path], out: Path, threads: int) -> None:
    items = store.load(part)
    blocks = cuts.blocks_of({name: items.pop(name) for name in ("numbers", "edges")})
    values = np.concatenate([np.fromfile(path, np.float32) for path in sorted(tiles, key=lambda path: path.name)])
    paths = Genome(values.reshape(-1, len(cohort.sheet.samples)).__getitem__, **items).save_blocks(blocks, out, threads)
    del values
    if plan.needs_samples:
        _transpose(cohort, paths, out)
    if not plan.needs_blocks:
        shutil.rmtree(out / "blocks")


def transpose_all(cohort: Cohort, blocks: Sequence[Path], out: Path, threads: int) -> None:
    """From all the blocks to the samples, on one machine."""
    each(lambda i: _transpose(cohort, blocks[i : i + HELD_BLOCKS], out), range(0, len(blocks), HELD_BLOCKS), threads)
    for group in range(len(_groups(cohort))):
        tiles = list(out.glob(f"columns/{group:05}.*.npy"))
        join(cohort, out / "sites.zip", tiles, out, threads)
        for tile in tiles:
            tile.unlink()


def _transpose(cohort: Cohort, paths: Sequence[Path], out: Path) -> None:
    """`paths` are consecutive blocks, in order."""
    blocks = [store.load_block(path, masked=True) for path in paths]
    chunks = [
        block.values[first : first + CHUNK_ROWS]
        for block in blocks
        for first in range(0, len(block.values), CHUNK_ROWS)
    ]
    (out / "columns").mkdir(parents=True, exist_ok=True)
    for group, columns in enumerate(_groups(cohort)):
        tile = np.empty((columns.stop - columns.start, sum(map(len, chunks))), np.float32)
        first = 0
        for chunk in chunks:
            values = chunk[:, columns]
            tile[:, first : first + len(chunk)] = (to_beta(values) if blocks[0].scale == "m" else values).T
            first += len(chunk)
        np.save(out / "columns" / f"{group:05}.{paths[0].stem}.npy", tile)


def join(cohort: Cohort, sites: Path, tiles: Sequence[Path], out: Path, threads: int) -> None:
    """`tiles` are all of one group's."""
    tiles, table = sorted(tiles, key=lambda path: path.name), store.load(sites)["sites"]
    group = _groups(cohort)[int(tiles[0].name.partition(".")[0])]
    names = cohort.sheet.samples[group]

    def write(batch: slice) -> None:
        beta = np.hstack([np.load(path, mmap_mode="r")[batch] for path in tiles])
        samples = [Sample(name, table, values) for name, values in zip(names[batch], beta, strict=True)]
        store.save_samples(out / "samples" / f"{group.start + batch.start:05}.arrow", samples)

    each(write, cuts.sample_batches(len(names), len(table), cuts.BATCH_VALUES, threads), threads)


def _groups(cohort: Cohort) -> list[slice]:
    return cuts.sample_batches(len(cohort.sheet.samples), cohort.run.n_cpgs, cuts.PART_VALUES)
