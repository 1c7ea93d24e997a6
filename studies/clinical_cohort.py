"""Simulated blood cohorts with imprinting disorders, for the clinical screen's benchmarks and tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import epiloom
from epiloom.sections import Section
from epiloom.stats.screens import chromosomes, positions
from epiloom_clinical_outlier.panel import choose_panel

PAPER = {"BWS1": 18, "BWS2": 19, "SRS1": 34, "AS2": 18, "PWS1": 17, "PWS2": 18, "FXS": 10}
CHR15 = ("SNURF", "NDN", "MAGEL2")
# Each class's patterns: the beta of an affected cell at each gene, and the range of the share of affected cells.
PATTERNS = {
    "BWS1": [({"H19": 0.92, "KCNQ1OT1": 0.06}, 0.2, 0.8)],
    "BWS2": [({"KCNQ1OT1": 0.06}, 0.3, 1)],
    "SRS1": [({"H19": 0.06}, 0.2, 1)] * 3 + [(dict.fromkeys(("GRB10", "PEG10", "MEST"), 0.92), 1, 1)],
    "AS2": [(dict.fromkeys(CHR15, 0.06), 1, 1)] * 5 + [(dict.fromkeys(CHR15, 0.06), 0.4, 0.9)],
    "PWS1": [(dict.fromkeys(CHR15, 0.92), 1, 1)],
    "PWS2": [(dict.fromkeys(CHR15, 0.92), 1, 1)],  # differs from PWS1 only by the signature
    "FXS": [({"FMR1": 0.85}, 0.4, 1)],
}
SIGNATURE = 0.02, 2.5  # the share of autosomal probes that PWS2 shifts, and by how many SDs
LOCUS_PROBES = 10


@dataclass
class Cohort:
    sites: pd.DataFrame  # probe chrom pos gene
    beta: np.ndarray
    sheet: pd.DataFrame  # sample group diagnosis age sex fraction

    def keep(self, rows: Any) -> Cohort:
        rows = np.arange(len(self.sheet))[rows]
        return Cohort(self.sites, self.beta[:, rows], self.sheet.iloc[rows].reset_index(drop=True))

    def shifted(self, shift: float, who: Any = slice(None)) -> Cohort:
        """As from another batch: with this added to every logit of these samples."""
        beta = self.beta.copy()
        beta[:, who] = expit(logit(beta[:, who].clip(0, 1)) + shift)
        return Cohort(self.sites, beta, self.sheet)

    def at(self, gene: str) -> np.ndarray:
        return np.flatnonzero(self.sites["gene"] == gene)

    def screen(self, blocks: int = 1, **options: Any) -> Any:
        """Run the engine in memory. With `stored=`, the sheet has no controls."""
        roles = {} if "stored" in options else {"phenotype": "group", "baseline": "control"}
        whole = epiloom.make_block(self.sites, self.beta)
        parts = [whole.take(rows) for rows in np.array_split(np.arange(len(self.sites)), blocks)]
        return epiloom.analyse("clinical-outlier", parts, epiloom.make_design(self.sheet, **roles), **options)

    def write(self, folder: Path) -> dict[str, str]:
        """Write the files that a user would bring, and return the options that name them."""
        folder.mkdir(parents=True, exist_ok=True)
        files = {name: str(folder / f"{name}.csv") for name in ("input", "matrix", "manifest")}
        self.sheet.to_csv(files["input"], index=False)
        self.sites[["probe", "chrom", "pos"]].to_csv(files["manifest"], index=False)
        pd.DataFrame(self.beta, self.sites["probe"], self.sheet["sample"]).to_csv(files["matrix"], float_format="%.4f")
        return files | {"genome": "hg19", "engines": "clinical-outlier", "mask": "none"}


def text_of(page: list[Section]) -> str:
    """All that a page says."""
    return " ".join(section.model_dump_json() for section in page)


def simulate(controls: int = 149, patients: Mapping[str, int] = PAPER, probes: int = 2000, seed: int = 1) -> Cohort:
    """Controls aged from a day to 81 years, and patients who are mostly infants."""
    rng = np.random.default_rng(seed)
    sheet, sites = _sheet(controls, patients, rng), _sites(probes, rng)
    age, female = sheet["age"].to_numpy(), (sheet["sex"] == "F").to_numpy()
    m, n = len(sites), len(sheet)
    on_x, locus = (sites["chrom"] == "chrX").to_numpy(), (sites["gene"] != "").to_numpy()

    def some(share: float, sd: float) -> np.ndarray:
        return (rng.normal(0, sd, m) * (rng.random(m) < share) * np.where(locus, 0.2, 1))[:, None]

    level = np.where(locus, rng.normal(0, 0.25, m), rng.choice([-2.4, 0, 1.8], m, p=[0.4, 0.15, 0.45]))
    noise = np.where(locus, 0.12, rng.lognormal(np.log(0.17), 0.35, m))
    # Sex, ageing, the first year of life, and four factors such as cell mix and plate.
    traits = np.array([female, np.log(age + 5) - 3, np.exp(-2 * age), *rng.normal(size=(4, n)), np.ones(n)])
    effects = np.column_stack(
        [some(0.03, 0.4), some(0.3, 0.2), some(0.1, 0.5), *(some(1, 0.04) for _ in range(4)), level]
    )
    y = np.empty((m, n), dtype=np.float32)
    for first in range(0, m, 20_000):
        rows = slice(first, first + 20_000)
        y[rows] = effects[rows] @ traits + noise[rows, None] * rng.standard_t(10, y[rows].shape)
    y[on_x] += np.where(female, 0, -2) - level[on_x, None]
    signature = (rng.random(m) < SIGNATURE[0]) & ~on_x & ~locus
    shift = SIGNATURE[1] * noise * rng.choice([-1, 1], m)
    y[np.ix_(signature, sheet["diagnosis"] == "PWS2")] += shift[signature, None]
    genes = {gene: np.flatnonzero(sites["gene"] == gene) for gene in sites.loc[locus, "gene"].unique()}
    for rows in genes.values():
        y[rows] += rng.normal(0, 0.05, n)

    beta = expit(y, out=y)
    for column in range(controls, n):
        patterns = PATTERNS[sheet.at[column, "diagnosis"]]
        affected, least, most = patterns[column % len(patterns)]
        sheet.at[column, "fraction"] = fraction = rng.uniform(least, most)
        for gene, value in affected.items():
            cells = value + rng.normal(0, 0.015, LOCUS_PROBES)
            beta[genes[gene], column] += fraction * (cells - beta[genes[gene], column])
    beta.flat[rng.integers(beta.size, size=beta.size // 1000)] = np.nan
    return Cohort(sites, beta, sheet)


def _sheet(controls: int, patients: Mapping[str, int], rng: np.random.Generator) -> pd.DataFrame:
    diagnosis = np.repeat(["normal", *patients], [controls, *patients.values()])
    n, control = len(diagnosis), diagnosis == "normal"
    infant = rng.random(n) < np.where(control, 0.2, 0.65)
    age = np.where(infant, rng.random(n) ** 2, 1 + np.where(control, 80, 15) * rng.random(n) ** 1.5)
    age[:4] = 0, 0, 81, 81
    return pd.DataFrame(
        {
            "sample": [f"S{number:04}" for number in range(n)],
            "group": np.where(control, "control", "patient"),
            "diagnosis": diagnosis,
            "age": np.maximum(age, 1 / 365).round(3),
            "sex": np.where((np.arange(n) % 2 == 0) | (diagnosis == "FXS"), "M", "F"),
            "fraction": 0.0,
        }
    )


def _sites(probes: int, rng: np.random.Generator) -> pd.DataFrame:
    panel = choose_panel({}, "hg19")
    keys = np.linspace(panel.first, panel.last, LOCUS_PROBES, axis=1).astype(np.int64).ravel()
    genes = np.repeat([name.split(":")[0].replace("/IGF2", "") for name in panel.name], LOCUS_PROBES)
    chrom = rng.choice([*(f"chr{number}" for number in range(1, 23)), "chrX"], probes)
    others = pd.DataFrame({"chrom": chrom, "gene": ""})
    others["pos"] = 3_000_000 + 400 * others.groupby("chrom").cumcount()  # clear of every locus
    sites = pd.concat([pd.DataFrame({"chrom": chromosomes(keys), "pos": positions(keys), "gene": genes}), others])
    return sites.reset_index(drop=True).assign(probe=lambda rows: [f"sim{number:07}" for number in rows.index])
