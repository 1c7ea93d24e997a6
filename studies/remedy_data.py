"""Inputs for the remedy engine's benchmarks and tests."""

from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Array, Block
from epiloom.intervals import runs

# Each real cohort's file, and the gap that ends a run of CpGs: wider where its probes are sparse.
REAL = {
    "cortex": ("regions/real_betas_chr22", 200),
    "oesophagus": ("arrays/esophagus_chr10_beta", 500),
    "blood": ("arrays/blood_gse42861_variable_beta", 1000),
}
OURS = ["effect", "se", "variance_effect", "variance_se"]
NULLS = [
    "matched pairs",
    "concordant twins",
    "twins of both kinds among singletons",
    "repeat visits",
    "batches of 6",
    "a covariate drives the variance",
    "30% missing in cases only",
    "a quarter of betas are 0 or 1",
    "cases have 2.5 times the variance",
]


def block_of(values: Array, sizes: Array | int, scale: Any = "m", clip: float = 0.01) -> Block:
    """CpGs by samples, cut into consecutive regions of these sizes."""
    stop = np.cumsum(np.full(len(values) // sizes, sizes) if isinstance(sizes, int) else sizes)
    sites = pd.DataFrame({"chrom": pd.Categorical(["chr1"] * len(values)), "pos": 10 * np.arange(1, len(values) + 1)})
    return Block(
        sites, values, scale, clip, regions=pd.DataFrame({"first": stop - np.diff(stop, prepend=0), "stop": stop})
    )


def design_of(phenotype: Any, baseline: str | None = None, **columns: Any) -> epiloom.Design:
    """Columns named `subject` and `batch` play those parts; any other is a covariate."""
    phenotype = np.asarray(phenotype)
    sheet = {"sample": np.arange(len(phenotype)), "group": phenotype * 1 if phenotype.dtype == bool else phenotype}
    roles = {name: name for name in ("subject", "batch") if name in columns}
    covariates = [name for name in columns if name not in roles]
    return epiloom.make_design(sheet | columns, phenotype="group", baseline=baseline, covariates=covariates, **roles)


def remedy(block: Block, design: epiloom.Design, **options: Any) -> pd.DataFrame:
    return epiloom.analyse("remedy", block, design, **options).result.tables["regions.tsv"]


def beside_r(table: Any) -> pd.DataFrame:
    """Every answer of the R package in the reference data, with the published method's columns beside it."""
    real = table("regions/real_pheno").rename(columns={"Sample": "sample"}).set_index("sample")
    synthetic = table("regions/syn_pheno").rename(columns={"Sample": "sample"}).set_index("sample")
    inputs = [
        (table("regions/real_remedy"), "real_betas_chr22", real),
        *((rows, f"real_betas_{name}", real) for name, rows in table("regions/realex_remedy").groupby("example")),
        (table("regions/syn_remedy"), "syn_betas", synthetic),
        (table("regions/synmiss_remedy"), "synmiss_betas", synthetic),
    ]
    compared = []
    for answers, name, sheet in inputs:
        beta = table(f"regions/{name}", index_col=0)
        answers = answers[(answers["variant"] != "tight") & (answers["status"] != "error")]
        for (phenotype, covariates, random), rows in answers.groupby(["phenotype", "covariates", "random"]):
            probes = rows["probes"].str.split("[,;]")
            design = epiloom.make_design(
                sheet.loc[beta.columns].reset_index(names="sample"),
                phenotype=phenotype,
                covariates=[] if covariates == "none" else covariates.split("+"),
                batch=random.split("+")[1:],
            )
            block = block_of(beta.loc[probes.explode()].to_numpy(), probes.str.len().to_numpy(), "beta", clip=0.001)
            ours = remedy(block, design, method="published")
            compared.append(
                rows.rename(columns={"status": "status_r"}).reset_index(drop=True).join(ours[OURS]).assign(input=name)
            )
    both = pd.concat(compared, ignore_index=True)
    return both.assign(
        mean_z_error=(both["effect"] / both["se"] - both["est_mu"] / both["SE_mu"]).abs(),
        variance_z_error=(both["variance_effect"] / both["variance_se"] - both["est_disp"] / both["SE_disp"]).abs(),
    )


def real_regions(table: Any, name: str) -> tuple[Array, Array]:
    """A real cohort's betas in runs of 3 or more nearby CpGs, and the runs' sizes."""
    file, gap = REAL[name]
    beta = table(file, index_col=0)
    sites = table("arrays/hm450_positions", usecols=["probe", "chrom", "pos"], index_col=0).loc[beta.index]
    block = epiloom.make_block(sites, beta.to_numpy())
    first, stop = runs(block.sites, gap)
    size = stop - first
    return block.values[np.repeat(size >= 3, size)], size[size >= 3]


def permuted(values: Array, sizes: Array, regions: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Copies of a cohort with its samples shuffled, enough for this many regions."""
    copies = -(-regions // len(sizes))
    return np.vstack([rng.permutation(values, axis=1) for _ in range(copies)]), np.tile(sizes, copies)


def correlated(rng: np.random.Generator, regions: int, samples: int, subject: Array | None = None) -> Array:
    """Regions by 3 CpGs by samples, of variance 1. The CpGs correlate by 0.6 to 0.95, a subject's samples by 0.6."""
    rho = rng.uniform(0.6, 0.95, (regions, 1, 1))

    def draw(n: int) -> Array:
        return np.sqrt(rho) * rng.normal(size=(regions, 1, n)) + np.sqrt(1 - rho) * rng.normal(size=(regions, 3, n))

    if subject is None:
        return draw(samples)
    return np.sqrt(0.4) * draw(samples) + np.sqrt(0.6) * draw(subject.max() + 1)[..., subject]


def paper_simulation(
    rng: np.random.Generator, scenario: str, samples: int, regions: int = 5000
) -> tuple[Block, epiloom.Design, Array]:
    """The paper's regions, 30% cases, and which fifth is altered: as a DMR, a VMR, a DVMR, or with `baselines`.

    The paper scales the baseline with the noise, so its VMRs also differ in mean. `baselines` is a pure change to
    2.5 times the variance, in CpGs that have levels of their own.
    """
    case, altered = np.arange(samples) < 0.3 * samples, np.arange(regions) < regions / 5
    changed = altered[:, None, None] & case
    noise, level = correlated(rng, regions, samples), rng.choice([-2, 2], (regions, 1, 1))
    usual, raised = (size * 20 / rng.chisquare(20, (regions, 1, 1)) for size in (0.64, 2.5))
    if scenario == "baselines":
        m = level + rng.normal(size=(regions, 3, 1)) + noise * np.sqrt(usual * np.where(changed, 2.5, 1))
    else:
        variance = np.where(changed & (scenario != "DMR"), raised, usual)
        m = (level + noise + 0.7 * (changed & (scenario != "VMR"))) * np.sqrt(variance)
    return block_of(m.reshape(-1, samples), 3), design_of(case), altered


def null_simulation(rng: np.random.Generator, scenario: str, regions: int) -> tuple[Block, epiloom.Design]:
    """Regions whose mean does not depend on the phenotype; nor does the variance, unless the scenario says so."""
    i = np.arange(60)
    case, columns, spread = i < 18, {}, np.ones(len(i))
    match scenario:
        case "matched pairs":
            case, columns = i % 2 == 1, {"subject": i // 2}
        case "concordant twins":
            columns = {"subject": i // 2}
        case "twins of both kinds among singletons":
            case = np.where(i < 20, i % 2 == 1, i % 20 < 6)
            columns = {"subject": np.where(i < 40, i // 2, i - 20)}
        case "repeat visits":
            columns = {"subject": np.repeat(np.arange(20), [1, 2, 3, 6] * 5), "age": rng.normal(size=len(i))}
            case = columns["subject"] < 7
        case "batches of 6":
            columns = {"batch": rng.permutation(i) // 6}
        case "a covariate drives the variance":
            columns = {"age": rng.normal(size=len(i)) + case}
            spread = np.exp(0.35 * columns["age"])
        case "cases have 2.5 times the variance":
            spread = np.where(case, np.sqrt(2.5), 1)
    m = correlated(rng, regions, len(i), columns.get("subject")) * spread + rng.normal(size=(regions, 3, 1))
    m = m.reshape(-1, len(i))
    match scenario:
        case "batches of 6":
            m += rng.normal(size=(len(m), 10))[:, columns["batch"]]
        case "30% missing in cases only":
            m[(rng.random(m.shape) < 0.3) & case] = np.nan
        case "a quarter of betas are 0 or 1":
            beta = np.where(np.abs(m) > np.quantile(np.abs(m), 0.75), m > 0, epiloom.to_beta(2 * m))
            return block_of(beta, 3, "beta"), design_of(case)
    return block_of(m, 3), design_of(case, **columns)
