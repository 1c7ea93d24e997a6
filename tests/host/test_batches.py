"""Ingest gives the same blocks, samples and QC however its work is shared out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from epiloom import simulate
from epiloom.engines.plan import plan
from epiloom.ingest import assemble, cuts, files, layout, regrouping
from epiloom.ingest import matrix as ingest
from epiloom.ingest.cohort import Cohort
from epiloom.planning.params import merge
from epiloom.readers import scratch, text
from epiloom.support import store
from tests.ingesting import ingest_into


def planned(options, engines):
    return plan(merge(options, {"engines": engines, "blocks": 7}))


def contents(out):
    def plain(item, values):
        return item.sites.to_csv(), values.tobytes(), np.asarray(item.coverage).tolist()

    samples = [each for path in sorted(out.glob("samples/*")) for each in store.load_samples(path)]
    return {
        "samples": [(each.name, each.problem, plain(each, each.beta)) for each in samples],
        "blocks": [plain(each, each.values) for each in map(store.load_block, sorted(out.glob("blocks/*")))],
        "cohort": (out / "cohort.json").read_text(),
        "qc": (out / "qc.zip").read_bytes(),
    }


def in_batches(run, sizes, out):
    """As Nextflow does it: each batch in its own folder, and the steps that run once given no values."""
    names, folders = iter(run.sheet.samples), [out / str(i) for i in range(len(sizes))]
    batches = [
        files.read(run, {name: run.sample_files[name] for _, name in zip(range(size), names, strict=False)}, folder, 1)
        for size, folder in zip(sizes, folders, strict=True)
    ]
    lists = [path for folder in folders for path in folder.glob("probes/*")]
    layout.merge(run, files.open_calls(out.glob("*/sites/*")), lists, out, 1)
    draft, merged = Cohort.load(out / "draft.json"), out / "merged.zip"
    for batch in batches:
        layout.tally(run, draft, merged, batch, out, 1)
    layout.lay_out(run, draft, merged, out / "targets.zip", list(out.glob("tallies/*")), out)
    for batch in batches:
        assemble.split(run, merged, out / "layout.zip", batch, out, 2)
    assemble.check(run, out / "layout.zip", list(out.glob("checks/*")), out)
    parts = list(out.glob("parts/*"))
    assert len(parts) > 1
    for part in parts:
        assemble.assemble(run, Cohort.load(out / "cohort.json"), part, list(out.glob(f"tiles/{part.stem}.*")), out, 1)


def uneven_arrays(folder):
    """Some files lack probes or list them in another order, and one cannot be read."""
    options = simulate.cohort(3000, 24, missing=0.2).write(folder, per_sample=True)
    for seed, path in enumerate(sorted(folder.glob("S*.csv.gz"))[::3]):
        pd.read_csv(path).sample(frac=0.95, random_state=seed).to_csv(path, index=False)
    path.write_text("nothing\n")
    return planned(options, "remedy,methylseg,clinical-outlier")


def reads(folder):
    return planned(simulate.sequence(3000, 24, depth=(6, 9)).write(folder), "remedy,methylseg")


@pytest.mark.parametrize("write", [uneven_arrays, reads])
def test_files_give_the_same_in_any_batches(tmp_path, monkeypatch, write):
    run = write(tmp_path / "in")
    ingest_into(tmp_path / "whole", run)
    monkeypatch.setattr(cuts, "PART_VALUES", 20_000)
    in_batches(run, [1, 9, 2, 12], tmp_path / "apart")
    whole = contents(tmp_path / "whole")
    assert [name for name, *_ in whole["samples"]] == run.sheet.samples
    assert contents(tmp_path / "apart") == whole


@pytest.mark.parametrize("scale", [lambda beta: beta, lambda beta: 100 * beta, lambda beta: np.log2(beta / (1 - beta))])
def test_a_matrix_gives_the_same_in_any_chunks_parts_and_groups(tmp_path, monkeypatch, scale):
    """Its rows are in no order, some share a position, and some are masked."""
    cohort = simulate.cohort(3000, 23, missing=0.1)
    sites = cohort.sites.assign(pos=cohort.sites["pos"].mask(cohort.sites.index % 50 == 1).ffill().astype(int))
    rows = np.random.default_rng(1).permutation(len(sites))
    options = replace(cohort, sites=sites.iloc[rows], beta=scale(cohort.beta[rows])).write(tmp_path / "in")
    masked = sites.index % 7 == 0
    sites.loc[masked, "probe"].to_csv(tmp_path / "mask.txt", index=False)
    run = planned(options | {"mask": str(tmp_path / "mask.txt")}, "remedy,methylseg")
    ingest_into(tmp_path / "whole", run)

    monkeypatch.setattr(text, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(scratch, "FILE_BYTES", 50_000)
    monkeypatch.setattr(cuts, "PART_VALUES", 20_000)
    monkeypatch.setattr(cuts, "BATCH_VALUES", 7000)
    ingest.ingest(run, out := tmp_path / "apart", 2, apart=True)
    record = Cohort.load(out / "cohort.json")
    for chunk in out.glob("chunks/*"):
        regrouping.scatter(record, out / "routes.zip", chunk, out / "scattered")
    for part in out.glob("parts/*"):
        regrouping.arrange(run, record, part, list(out.glob(f"scattered/tiles/{part.stem}.*")), out, 2)
    groups = {tile.name.partition(".")[0] for tile in out.glob("columns/*")}
    for group in groups:
        regrouping.join(record, out / "sites.zip", list(out.glob(f"columns/{group}.*")), out, 2)
    assert min(len(groups), len(list(out.glob("chunks/*"))), len(list(out.glob("parts/*")))) > 2
    assert contents(out) == contents(tmp_path / "whole")

    expected = pd.DataFrame(cohort.beta[~masked]).groupby([sites[key][~masked].to_numpy() for key in ("chrom", "pos")])
    missing = store.load(out / "qc.zip")["samples"]["missing"]
    np.testing.assert_allclose(missing, expected.mean().isna().mean(), rtol=1e-12)


@pytest.mark.parametrize("per_sample", [False, True])
def test_masked_probes_reach_only_those_who_ask(tmp_path, per_sample):
    cohort = simulate.cohort(600, 12)
    masked = cohort.sites["probe"][(cohort.sites.index % 5 == 0) | (cohort.sites.index < 200)]
    (tmp_path / "mask.txt").write_text("\n".join(masked))
    options = cohort.write(tmp_path, per_sample=per_sample) | {"mask": str(tmp_path / "mask.txt")}
    run, seen = planned(options, "remedy,methylseg"), {}
    for asked in (False, True):
        (out := tmp_path / str(asked)).mkdir()
        ingest_into(out, run.model_copy(update={"masked": asked}))
        blocks = [store.load_block(path) for path in sorted(out.glob("blocks/*"))]
        assert all(len(block.sites) for block in blocks)
        seen[asked] = contents(out) | {"blocks": np.concatenate([block.values for block in blocks]).tobytes()}
    assert seen[True] == seen[False]
    sites = pd.concat(store.load_block(path, masked=True).sites for path in sorted(out.glob("blocks/*")))
    assert sites["probe"].tolist() == cohort.sites["probe"].tolist()
    assert sites["probe"][sites["masked"]].tolist() == masked.tolist()
