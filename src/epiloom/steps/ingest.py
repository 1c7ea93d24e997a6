"""Step: read a matrix, and write it as blocks and samples.

out/blocks/00001.arrow   if the plan needs blocks
out/samples/00001.arrow  if it needs samples: batches of columns
out/targets.zip          the intervals of --regions or --within, under that name, or nothing
out/annotation.zip       what `annotate` needs
and the files of `close_cohort`
"""

from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import qc, store
from epiloom.cohort import Cohort, Plan
from epiloom.contract import Run
from epiloom.cuts import cut
from epiloom.data import Sample
from epiloom.memory import make_block
from epiloom.readers.bed import read_bed
from epiloom.steps.cohort import close_cohort


def ingest(plan: Plan, out: Path, threads: int) -> None:
    settings, files = plan.settings, plan.files
    matrix = pd.read_csv(files["matrix"], index_col=0)[plan.sheet.samples]
    sites = pd.read_csv(files["manifest"]).set_index("probe").loc[matrix.index].rename_axis("probe").reset_index()
    whole = make_block(sites, matrix.to_numpy(np.float32), settings.scale or "beta", settings.clip)
    targets = {key: read_bed(Path(files[key])) for key in ("regions", "within") if key in files}
    store.save(out / "targets.zip", targets)
    store.save(out / "annotation.zip", {})
    for i, rows in enumerate(cut(whole.sites, matrix.shape[1], plan, next(iter(targets.values()), None))):
        store.save_block(out / "blocks" / f"{i:05}.arrow", whole.take(rows))
    beta = whole.beta().T.astype(np.float32, order="C")
    samples = [Sample(name, whole.sites, values) for name, values in zip(plan.sheet.samples, beta, strict=True)]
    store.save_samples(out / "samples" / "00000.arrow", samples)
    run = Run(genome=settings.genome, n_cpgs=len(sites), fdr=settings.fdr, seed=settings.seed)
    cohort = Cohort(run=run, sheet=plan.sheet, roles=settings, left_out=plan.left_out, warnings=plan.warnings)
    subset = whole.take(qc.subset(whole.sites, len(sites)))
    close_cohort(plan, cohort, subset, np.isnan(whole.values).mean(axis=0), out)
