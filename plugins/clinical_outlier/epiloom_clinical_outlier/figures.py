"""The cohort's figures."""

import numpy as np
import pandas as pd
lazy from scipy.cluster.hierarchy import leaves_list, linkage

from epiloom import Array
from epiloom.sections import Bars, Choice, Heatmap, Section
from epiloom.stats.screens import positions
from epiloom_clinical_outlier.people import RESULTS
from epiloom_clinical_outlier.reference import Reference

SHOWN_SAMPLES = 50  # few enough for each to be labelled
SHOWN_PATIENTS, SHOWN_LOCI = 40, 30
LIMIT = 8.0


def heatmap(reference: Reference, scores: pd.DataFrame, samples: pd.DataFrame) -> Section:
    """`scores` holds the shown probes' z-scores for one called sample after another."""
    keys, loci = reference.shown_probes()
    z, names = scores["z"].to_numpy(float).reshape(-1, len(keys)), scores["sample"].to_numpy(str)[:: len(keys)]
    urgency = samples.set_index("sample")["result"].map(RESULTS.index)[names]
    shown = np.lexsort((names, urgency))[:SHOWN_SAMPLES]
    z, names = z[shown], names[shown]
    people, probes = _clustered(z), _clustered(z.T)
    figure = Heatmap(
        value_label="z-score: blue is a loss of methylation, red a gain",
        rows=[f"{loci[probe]} {positions(keys[probe]):,}" for probe in probes],
        columns=names[people],
        values=z[np.ix_(people, probes)].T.round(2),
        limit=LIMIT,
    )
    description = (
        f"{len(keys)} probes spread evenly over the panel's loci, in {len(names)} samples (abnormal ones are chosen "
        "first). Each row is a probe, named by its locus and position. Rows and samples are clustered by Ward's method."
    )
    return Section(title="Z-scores on the panel", description=description, content=[figure])


def adjustment(called: pd.DataFrame, reference: Reference) -> Section:
    """For each locus, the outlier probes of the samples that are called there."""
    figures = []
    for locus in called["locus"].value_counts().index[:SHOWN_LOCI]:
        rows = called[called["locus"] == locus].sort_values(["outliers_unadjusted", "sample"]).head(SHOWN_PATIENTS)
        figures.append(
            Bars(
                title=locus,
                value_label=f"Outlier probes, of {rows['n_cpgs'].max()}",
                categories=rows["sample"],
                series={"Unadjusted": rows["outliers_unadjusted"], "Adjusted": rows["outliers_adjusted"]},
            )
        )
    return Section(
        title="Outliers before and after adjustment",
        description="Probes beyond 3 in absolute z at each called locus: against all controls alike, and against "
        f"a reference that is {reference.adjustment}. Samples with the fewest come first.",
        content=[Choice(figures=figures)],
    )


def _clustered(z: Array) -> Array:
    return (
        leaves_list(linkage(np.clip(np.nan_to_num(z), -LIMIT, LIMIT), "ward"))
        if min(z.shape) > 1
        else np.arange(len(z))
    )
