"""Steps that close a region test: FDR over the genome, detail by block, and the engine's results."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom.data import Tables
from epiloom.engines import rounds
from epiloom.engines.work import Work
from epiloom.ingest.annotation import annotate
from epiloom.support import store
from epiloom.support.store import stacked


def gather(work: Work, fits: Iterable[Path], learned: Path | None, out: Path) -> None:
    regions = rounds.gather(work.task, stacked(fits)["regions"], store.load(learned))
    store.save(out, {"regions": regions, **rounds.select(regions)})


def detail(work: Work, gathered: Tables, block: Path, out: Path) -> None:
    """`gathered` is what `gather` wrote, loaded once for all of a task's blocks."""
    tables, top = rounds.detail(work.task, work.block(block), gathered, block.stem)
    store.save(out, tables | {f"top/{name}": item for name, item in top.items()})


def finish(work: Work, gathered: Path, details: Iterable[Path], annotation: Path, outdir: Path, out: Path) -> None:
    features = store.load(annotation)
    regions = annotate(store.load(gathered)["regions"], features)
    tables = stacked(details)
    top = rounds.top_block({name: tables.pop(f"top/{name}") for name in ("regions", "sites", "m")})
    top = replace(top, regions=annotate(top.regions, features))
    result = rounds.report_regions(work.task, regions, tables, top)
    regions = result.tables["regions.tsv"]
    result = replace(result, tables=result.tables | {"regions.bed": _bed(regions)})
    shown = {"regions": regions, "top/regions": top.regions, "top/sites": top.sites, "top/m": top.values}
    work.finish(result, outdir, out, **shown)


def _bed(regions: pd.DataFrame) -> pd.DataFrame:
    """The significant regions, scored by -10 log10 q up to BED's limit of 1000."""
    hits = regions[regions["significant"]]
    score = -10 * np.log10(hits["q"].astype(float).fillna(1).clip(lower=1e-100))
    name = hits["region"]
    if regions["contrast"].nunique() > 1:
        name = name + "|" + hits["contrast"].str.replace(" ", "_")
    return hits[["chrom", "start", "end"]].assign(name=name, score=score.round().astype(int), strand=".")
