"""The nanopore patients and controls of Geysens et al. (2025), and the published episignatures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import epiloom
from epiloom_episignatures.patient import screen_sample


@dataclass(frozen=True)
class Nanopore:
    sites: pd.DataFrame  # probe chrom pos, on hg38
    beta: pd.DataFrame  # probes by samples
    sheet: pd.DataFrame  # sample, group and nsbepi_call, which is model-labelled
    own_probes: pd.DataFrame  # each signature's means at its own probes
    all_probes: pd.DataFrame  # and at every other signature's too, as the workbooks give them

    def analyse(self, beta=None, signatures=None):
        """Build a reference from the controls among these columns, and score all of them."""
        beta = self.beta if beta is None else beta
        sheet = self.sheet.set_index("sample").loc[beta.columns].reset_index(names="sample")
        design = epiloom.make_design(sheet, phenotype="group", baseline="control")
        files = {"signatures": self.all_probes if signatures is None else signatures}
        return epiloom.analyse("episignatures", epiloom.make_block(self.sites, beta.to_numpy()), design, files=files)

    def model(self, controls, signatures=None):
        return self.analyse(controls, signatures).model

    def write(self, folder):
        """The files that a user would bring, and the options that build a reference from them."""
        files = {"input": self.sheet, "matrix": self.beta.reset_index(), "manifest": self.sites}
        for name, content in (files | {"signatures": self.all_probes}).items():
            content.to_csv(folder / f"{name}.csv", index=False)
        options = {"genome": "hg38", "mask": "none", "phenotype": "group", "baseline": "control"}
        engine = {"engines": "episignatures", "episignatures": {"signatures": folder / "signatures.csv"}}
        return {name: folder / f"{name}.csv" for name in files} | options | engine


def load(table):
    """`table` reads reference data by name."""
    sites = table("episignatures/probes").rename(columns={"pos_hg38": "pos"})[["probe", "chrom", "pos"]]
    beta = table("episignatures/nanopore_beta", index_col=0).loc[sites["probe"]]
    own = table("episignatures/signatures")
    means = table("episignatures/signature_means").rename(columns={"Control": "control_mean"})
    every = means.melt(["probe", "control_mean"], var_name="signature", value_name="case_mean")
    every = every.merge(own[["signature", "probe"]].assign(selected=True), how="left")
    every["selected"] = every["selected"].notna()
    return Nanopore(sites, beta, table("episignatures/nanopore_samples"), own, every)


def scored(model, sites, beta, depth=None):
    """Each column's record. One that bears the name of a control of the model is scored against the others."""
    samples = (
        epiloom.make_sample(name, sites, beta.iloc[:, i], None if depth is None else depth.iloc[:, i].to_numpy())
        for i, name in enumerate(beta)
    )
    return pd.DataFrame([screen_sample(sample, model).record for sample in samples], beta.columns)


def reads(beta, depth, rng):
    """Fractions and depths of new reads from these fractions, so the first sequencing's noise is in them too."""
    coverage = rng.poisson(depth, beta.shape) * beta.notna()
    methylated = rng.binomial(coverage, beta.fillna(0))
    return methylated / coverage.where(coverage > 0), coverage


def tally(samples, truth):
    """Counts of each outcome. `truth` gives each sample's signature, and `none` for a control."""
    right = samples["signature"].to_numpy() == np.asarray(truth)
    outcome = samples["result"].mask(samples["result"] == "positive", np.where(right, "right", "wrong"))
    return outcome.value_counts().reindex(["right", "wrong", "inconclusive", "negative", "no-call"], fill_value=0)
