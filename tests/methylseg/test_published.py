"""`published` against MethylSeg 1.0.0's answers."""

import json

import numpy as np
import pytest

from epiloom import analyse, make_design
from epiloom_methylseg import MethylSegOptions
from epiloom_methylseg.features import features
from epiloom_methylseg.recipe import make_recipe
from epiloom_methylseg.track import tracks
from studies.methylseg_truth import f1, measured

TUMOUR, NORMAL, MAIN = "TCGA-A6-2680-01A", "TCGA-A6-2680-11A", "imr90_chr22_hg38"
ASSIGNMENTS = {"kmeans": "kmeans", "rules_fixed": "fixed_rules", "rules_optimised": "rules"}
RUNS = [
    *[(TUMOUR, "ct", assignment) for assignment in ASSIGNMENTS],
    (TUMOUR, "sticky", "kmeans"),
    (NORMAL, "ct", "kmeans"),
    (MAIN, "sticky", "rules_optimised"),
    *[
        (name, "sticky", assignment)
        for name in (MAIN, "imr90_chr22_hg18", "imr90_chr21_hg18", "h1_chr21_hg18")
        for assignment in ("kmeans", "rules_fixed")
    ],
]


def load(table, name):
    return measured(name, table("segmentation/" + ("tcga_coad_chr21_hg19" if name.startswith("TCGA") else name)))


@pytest.mark.parametrize(("name", "layout"), [(MAIN, "dense"), (TUMOUR, "sparse")])
def test_features(table, name, layout):
    recipe = make_recipe(MethylSegOptions(method="published"), layout)
    (track,) = tracks(load(table, name), recipe)
    rows = np.r_[:1000, 100_000:102_000, len(track) - 500 : len(track)] if name == MAIN else np.arange(len(track))
    expected = table(f"segmentation/reference/features_{name}").filter(regex="beta|meth|std|pct")
    np.testing.assert_allclose(features(track, recipe.windows, rows), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "hmm", "assignment"), RUNS)
def test_run(table, reference_data, name, hmm, assignment):
    options = {"method": "published", "assignment": ASSIGNMENTS[assignment], "write_cpgs": True}
    if name == TUMOUR and hmm == "sticky":  # otherwise the engine must choose the HMM and windows itself
        options["hmm"] = "sticky"
    analysis = analyse("methylseg", [load(table, name)], make_design({"sample": [name]}), **options)
    files = analysis.samples[name].files

    cpgs, states = files["cpgs/{}.tsv.gz"], table(f"segmentation/reference/cpg_states_{name}")
    assert cpgs["start"].tolist() == states["start"].tolist()
    assert (cpgs["label"].cat.codes == states[f"{assignment}_label"]).mean() >= 0.999
    assert (cpgs["state"].cat.codes == states[f"{assignment}_{hmm}"]).mean() >= 0.995

    this_run = "sample == @name and hmm == @hmm and assignment == @assignment"
    for ours, theirs in ("raw/{}.bed", "raw"), ("{}.bed", "cleaned"):
        expected = table(f"segmentation/reference/regions_{theirs}").query(this_run)
        for state, regions in files[ours].groupby("state", observed=False):
            assert f1(regions, expected[expected["state"] == state.upper()]) >= 0.99
    regions = files["regions/{}.tsv"]
    assert regions["n_cpgs"].sum() == pytest.approx(expected["n_cpg"].sum(), rel=0.01)
    assert regions["beta"].mean() == pytest.approx(expected["avg_beta"].mean(), abs=0.005)

    fitted = json.loads((reference_data / "segmentation/reference/fitted_parameters.json").read_text())
    fitted = fitted[f"{name}.{hmm}.{assignment}"]
    if assignment == "kmeans":
        np.testing.assert_allclose(analysis.model.arrays["centres"], fitted["kmeans_centres"], atol=1e-6)
    else:
        bounds = [fitted["rule_cutoffs"][bound] for bound in ("beta_low_max", "beta_high_min")]
        np.testing.assert_allclose(analysis.model.arrays["cutoffs"][:2], bounds)
