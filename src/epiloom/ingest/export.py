"""Steps of --export: the cleaned matrices, a block at a time. Gzip files can be joined as they are."""

import numpy as np

from epiloom.ingest.cohort import Cohort, Plan
from epiloom.ingest.placing import unmasked
from epiloom.support import store
from epiloom.support.outputs import join_tables, write_matrix
from epiloom.support.parallel import each
from epiloom.support.workspace import Workspace

DECIMALS = {"beta": 6, "m": 5, "detection": 7}


def format_rows(work: Workspace, threads: int) -> None:
    """export/B.NAME.tsv.gz"""
    names = Plan.model_validate_json((work.folder / "plan.json").read_bytes()).settings.export
    cohort = Cohort.load(work.folder / "cohort.json")
    passed = ~np.isin(cohort.sheet.samples, list(cohort.excluded))
    header = ["probe", *(name for name in cohort.sheet.samples if name not in cohort.excluded)]

    def write(key: str) -> None:
        path = work.folder / "blocks" / f"{key}.arrow"
        block = store.load_block(path, masked=True)
        rows = np.flatnonzero(unmasked(block.sites))
        sites = block.sites.iloc[rows]
        probes = sites["probe"] if "probe" in sites else sites["chrom"].astype(str) + ":" + sites["pos"].astype(str)
        for name in dict.fromkeys(names):
            values = store.load_detection(path)[rows] if name == "detection" else getattr(block, name)(rows)
            if block.coverage is not None:
                values[block.coverage[rows] < cohort.min_coverage] = np.nan
            target = work.folder / "export" / f"{key}.{name}.tsv.gz"
            write_matrix(target, header * (int(key) == 1), probes, values[:, passed], DECIMALS[name])

    each(write, work.keys("blocks"), threads)


def join_rows(work: Workspace, threads: int) -> None:
    """results/export/NAME.tsv.gz"""
    join_tables(work.files("export"), work.folder / "results" / "export")
