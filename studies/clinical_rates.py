"""Error rates of the clinical screen, on real blood and on simulated cohorts."""

import numpy as np
import pandas as pd

import epiloom
from epiloom.stats.screens import site_keys
from epiloom_clinical_outlier.assessment import assess, call_person
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.qc import check_age, failures
from epiloom_clinical_outlier.reference import open_reference
from epiloom_clinical_outlier.scores import Person
from studies.clinical_cohort import Cohort, simulate


def real(table, name):
    """A 450K or EPIC cohort of the reference data."""
    beta, sheet = table(f"arrays/{name}_beta", index_col=0), table(f"arrays/{name}_samples")
    array = "epic_v1_positions_partial" if name.startswith("bws") else "hm450_positions"
    sites = table(f"arrays/{array}", usecols=["probe", "chrom", "pos"], index_col=0).loc[beta.index].dropna()
    values = beta.loc[sites.index, sheet["sample"]].to_numpy()
    return Cohort(sites.astype({"pos": int}).rename_axis("probe").reset_index(), values, sheet)


def healthy_blood(table):
    blood = real(table, "blood_gse42861")
    return blood.keep(blood.sheet["group"] == "control")


def held_out_z(cohort, training, **options):
    """Every probe's z-scores in the samples outside `training`, with or without a call."""
    cohort = Cohort(cohort.sites, cohort.beta, cohort.sheet.assign(group=np.where(training, "control", "other")))
    samples = cohort.screen(zscores=True, **options).samples
    names = cohort.sheet["sample"][~training]
    return pd.concat([samples[name].files["zscores/{}.tsv.gz"].assign(sample=name) for name in names])


def beside_gamlss(table):
    """Our adjusted z-scores and R's, in the same held-out samples."""
    theirs, blood = table("arrays/gamlss_reference_n120"), healthy_blood(table)
    training = blood.sheet["sample"].isin(theirs.query("set == 'train'")["sample"]).to_numpy()
    ours = held_out_z(blood, training, method="published", score="adjusted")
    return ours.merge(theirs, on=["probe", "sample"], suffixes=("", "_r"))[["z", "z_r"]]


def tails(blood, controls, splits, by_slide=False, **options):
    """The percentage of held-out z-scores beyond 1.96 and 3, in each random split."""
    rng, shares = np.random.default_rng(controls), []
    unit = pd.factorize(blood.sheet["slide" if by_slide else "sample"])[0]
    for _ in range(splits):
        rank = rng.permutation(unit.max() + 1)[unit]
        z = held_out_z(blood, rank <= np.sort(rank)[controls - 1], **options)["z"].abs()
        shares.append([100 * (z > 1.96).mean(), 100 * (z > 3).mean()])
    return np.array(shares)


def results(analysis):
    return analysis.result.tables["samples.tsv"].set_index("sample")["result"]


def new_people(controls, people, seed, shift=0.0, diagnosis=None):
    """The locus calls' result for simulated people who are not among the controls, and whose age these cover."""
    cohort = simulate(controls + people * (not diagnosis), {diagnosis: people} if diagnosis else {}, 1000, seed)
    reference, options = open_reference(cohort.keep(slice(controls)).screen().model.arrays), ScreenOptions()
    others = cohort.keep(slice(controls, None)).shifted(shift)
    block = epiloom.make_block(others.sites, others.beta)
    keys, found = site_keys(block.sites), []
    for beta, row in zip(block.values.T, others.sheet.itertuples(), strict=True):
        if check_age(row.age, reference.ages).status == "passed":
            assessed = assess(reference, keys, beta, Person(row.age, float(row.sex == "F")), options)
            calls = set(call_person(assessed, reference.panel, options)[0])
            result = "abnormal" if calls & {"loss", "gain"} else "inconclusive" if "inconclusive" in calls else "normal"
            found.append("no-call" if failures(assessed.checks) else result)
    return pd.Series(found)
