"""A simulated array cohort: CpG baselines, correlated neighbours, heavy tails, age, sex and missing values."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from isal import igzip

from epiloom.data import Array, to_beta
from epiloom.intervals import region_names
from epiloom.simulate.genome import IMPRINTED, layout

ROWS = 20_000  # drawn at a time
TAILS = 6  # degrees of freedom of the noise
# The imprinting defects of the first cases: the locus, the beta of an affected cell, and the share of such cells.
DEFECTS = [("KCNQ1OT1", 0.03, 1.0), ("SNURF", 0.97, 1.0), ("H19", 0.03, 0.6)]


@dataclass(frozen=True)
class Simulated:
    sites: pd.DataFrame  # probe chrom pos island_relation gene, in genome order
    beta: Array  # float32, probes by samples
    sheet: pd.DataFrame  # sample group age sex subject
    truth: pd.DataFrame  # region chrom start end kind sample; kind is mean, variance, both, PMD or imprinting
    # What else a user would bring. The demo and the conformance check give each to the `TableFile` option of its name.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def write(self, folder: Path, per_sample: bool = False) -> dict[str, Any]:
        """Write the files that a user would bring, and return the options that compare the groups in them."""
        folder.mkdir(parents=True, exist_ok=True)
        files = {"input": "samples.csv", "manifest": "manifest.csv"}
        sheet = self.sheet
        if per_sample:
            sheet = sheet.assign(file=sheet["sample"] + ".csv.gz")
            for name, beta in zip(sheet["file"], self.beta.T, strict=True):
                self._write_betas(folder / name, beta[:, None], ["beta"])
        else:
            files["matrix"] = "betas.csv.gz"
            self._write_betas(folder / files["matrix"], self.beta, list(sheet["sample"]))
        sheet.to_csv(folder / files["input"], index=False)
        self.sites.to_csv(folder / files["manifest"], index=False)
        for name, table in ({"truth": self.truth} | self.tables).items():
            table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, na_rep="NA")
        design = {"phenotype": "group", "baseline": "control", "covariates": "age,sex", "genome": "hg19"}
        return {key: str(folder / name) for key, name in files.items()} | design | {"mask": "none"} | unpaired(sheet)

    def _write_betas(self, path: Path, beta: Array, names: list[str]) -> None:
        with igzip.IGzipFile(path, "wb", compresslevel=2, mtime=0) as file:
            for first in range(0, len(self.sites), ROWS):
                values = beta[first : first + ROWS].T.astype(np.float64).round(5)
                columns = [self.sites["probe"].iloc[first : first + ROWS], *values]
                table = pa.table([pa.array(each, from_pandas=True) for each in columns], ["probe", *names])
                pa.csv.write_csv(table, file, pa.csv.WriteOptions(include_header=first == 0, quoting_style="none"))


def unpaired(sheet: pd.DataFrame) -> dict[str, str]:
    """A run on simulated pairs must say how to treat them. To tie them together, give `subject="subject"` instead."""
    return {"subject": "none"} if sheet["subject"].duplicated().any() else {}


def cohort(
    n_cpgs: int = 20_000,
    n_samples: int = 60,
    seed: int = 1,
    *,
    cases: float = 0.5,
    altered: float = 0.05,
    effect: float = 0.8,
    missing: float = 0.001,
    pairs: int = 0,
    domains: bool = False,
    imprinted: bool = False,
) -> Simulated:
    """Simulate cases and controls.

    A share `altered` of the co-methylated clusters differs in the cases: by `effect` on the M scale, by four times
    the variance, or by both. The first `pairs` pairs of samples each share a subject, and 60% of their variance.
    `domains` adds partially methylated domains to everyone; `imprinted` adds four loci, and defects in three cases.
    """
    rng = np.random.default_rng(seed)
    sites = layout(n_cpgs, rng, imprinted)
    sheet = _sheet(n_samples, cases, pairs, rng)
    cluster = sites["cluster"].to_numpy()
    clusters = _clusters(sites, altered, effect, domains, rng)
    case = (sheet["group"] == "case").to_numpy()
    age, male = (sheet["age"].to_numpy() - 45) / 25, (sheet["sex"] == "M").to_numpy()
    subject = pd.factorize(sheet["subject"])[0]

    def noise(rows: int) -> Array:
        draws = rng.standard_t(TAILS, (2 if pairs else 1, rows, n_samples)) * np.sqrt(1 - 2 / TAILS)
        return np.sqrt(0.4) * draws[0] + np.sqrt(0.6) * draws[1][:, subject] if pairs else draws[0]

    beta = np.empty((len(sites), n_samples), dtype=np.float32)
    starts = np.flatnonzero(np.diff(cluster, prepend=-1))
    for rows in np.split(np.arange(len(sites)), starts[ROWS // 2 :: ROWS // 2]):
        own = {name: column.to_numpy()[cluster[rows], None] for name, column in clusters.items()}
        local = pd.factorize(cluster[rows])[0]
        spread = own["sd"] * rng.lognormal(0, 0.15, (len(rows), 1)) * np.where(case, own["sd_ratio"], 1)
        m = spread * (np.sqrt(own["rho"]) * noise(local[-1] + 1)[local] + np.sqrt(1 - own["rho"]) * noise(len(rows)))
        m += own["level"] + own["baseline_sd"] * rng.standard_normal((len(rows), 1))
        m += own["shift"] * case + own["age"] * age + own["male"] * male
        beta[rows] = to_beta(m)
    truth = [_altered(clusters), _domains(clusters)]
    if imprinted:
        truth.append(_plant_defects(beta, sites, sheet))
    beta.ravel()[rng.integers(0, beta.size, round(-np.log1p(-missing) * beta.size))] = np.nan
    known = pd.concat(truth, ignore_index=True).reindex(columns=["chrom", "start", "end", "kind", "sample"])
    known.insert(0, "region", region_names(known))
    return Simulated(sites.drop(columns="cluster"), beta, sheet, known)


def _sheet(n_samples: int, cases: float, pairs: int, rng: np.random.Generator) -> pd.DataFrame:
    number = np.arange(n_samples)
    subject = np.where(number < 2 * pairs, number // 2, number)
    case = np.floor((number + 1) * cases) > np.floor(number * cases)  # evenly spread: at 0.5, one of each pair
    ages = rng.uniform(1, 85, n_samples).round(1)
    return pd.DataFrame(
        {
            "sample": [f"S{i + 1:0{len(str(n_samples))}}" for i in number],
            "group": np.where(case, "case", "control"),
            "age": ages[subject],
            "sex": rng.permutation(np.resize(["F", "M"], n_samples))[subject],
            "subject": [f"P{i + 1}" for i in subject],
        }
    )


def _clusters(
    sites: pd.DataFrame, altered: float, effect: float, domains: bool, rng: np.random.Generator
) -> pd.DataFrame:
    """Each cluster's place, and its parameters on the M scale."""
    table = sites.groupby("cluster").agg(
        chrom=("chrom", "first"), start=("pos", "min"), end=("pos", "max"), size=("pos", "size"), gene=("gene", "first")
    )
    table = table.reindex(range(table.index.max() + 1)).ffill().astype({"start": int, "end": int})
    n, size = len(table), table["size"].to_numpy()
    on_x, locus = (table["chrom"] == "chrX").to_numpy(), table["gene"].isin(IMPRINTED).to_numpy()
    low = rng.random(n) < np.where(size >= 5, 0.85, np.where(size >= 3, 0.4, 0.08))
    level = np.where(low, rng.normal(-3.6, 0.8, n), rng.normal(2.7, 0.9, n))
    linked = (size >= 3) & (rng.random(n) < 0.45)
    kind = np.where(
        linked & ~on_x & ~locus & (rng.random(n) < altered), rng.choice(["mean", "variance", "both"], n), ""
    )
    in_domain = domains & ~on_x & (table["start"].to_numpy() // 3_000_000 % 4 == 1)
    level = np.where(in_domain & ~low, rng.normal(0, 0.6, n), level)
    inactivated = on_x & low  # one of a woman's two copies is methylated
    return table.assign(
        start=table["start"] - 1,
        kind=kind,
        in_domain=in_domain,
        level=np.where(locus | inactivated, 0, level),
        baseline_sd=np.where(locus | inactivated, 0.2, 0.6),
        sd=np.where(locus, 0.15, rng.lognormal(-1.1, 0.3, n)),
        rho=np.where(linked | locus, rng.uniform(0.45, 0.85, n), rng.uniform(0, 0.2, n)),
        shift=np.isin(kind, ["mean", "both"]) * effect * rng.choice([-1, 1], n),
        sd_ratio=np.where(np.isin(kind, ["variance", "both"]), 2.0, 1.0),
        age=(~locus & (rng.random(n) < 0.1)) * rng.normal(0, 0.3, n),
        male=np.where(inactivated, -2.7, (~locus & (rng.random(n) < 0.02)) * rng.normal(0, 0.3, n)),
    ).drop(columns="gene")


def _altered(clusters: pd.DataFrame) -> pd.DataFrame:
    return clusters.loc[clusters["kind"] != "", ["chrom", "start", "end", "kind"]]


def _domains(clusters: pd.DataFrame) -> pd.DataFrame:
    inside = clusters[clusters["in_domain"]]
    spans = inside.groupby(["chrom", (inside["start"] // 3_000_000).rename("tile")])
    return spans.agg(start=("start", "min"), end=("end", "max")).reset_index().assign(kind="PMD")


def _plant_defects(beta: Array, sites: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    planted = []
    for (gene, affected, share), column in zip(DEFECTS, np.flatnonzero(sheet["group"] == "case"), strict=False):
        rows = np.flatnonzero(sites["gene"] == gene)
        beta[rows, column] += share * (affected - beta[rows, column])
        chrom, start, end = IMPRINTED[gene]
        planted.append((chrom, start - 1, end, "imprinting", sheet["sample"].iloc[column]))
    return pd.DataFrame(planted, columns=["chrom", "start", "end", "kind", "sample"])
