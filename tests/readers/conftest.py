from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.ingesting import sheet_of


@pytest.fixture
def study(tmp_path):
    """Clean files of 80 probes in 6 samples, to write again in other ways."""
    rng = np.random.default_rng(1)
    probes = pd.Index([f"cg{90_000_000 + i}" for i in range(80)], name="probe")
    beta = pd.DataFrame(rng.uniform(0.02, 0.98, (80, 6)).round(4), probes, ["007", "1e3", "A-1", "B 2", "NA", "é"])
    beta.iloc[3, 2] = np.nan
    manifest = pd.DataFrame({"chrom": np.repeat(["chr1", "chr2"], 40), "pos": 1000 + 50 * np.arange(80)}, probes)
    options = {"input": sheet_of(tmp_path / "samples.csv", beta, group=["a", "b"] * 3)}
    for name, table in {"matrix": beta, "manifest": manifest}.items():
        options[name] = tmp_path / f"{name}.csv"
        table.to_csv(options[name])

    def holds(found, rows=slice(None)):
        assert found.beta.index.tolist() == list(manifest.loc[rows].itertuples(index=False, name=None))
        np.testing.assert_allclose(found.beta[beta.columns], beta.loc[rows], atol=1e-6)

    return SimpleNamespace(beta=beta, manifest=manifest, options=options, holds=holds, path=options["matrix"])
