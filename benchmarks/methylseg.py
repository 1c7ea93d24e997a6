"""How well methylseg finds PMDs, in real and simulated sequencing and arrays."""

from itertools import product

import numpy as np
import pandas as pd

from epiloom import Sample, analyse, make_design, make_sample
from studies import methylseg_truth as truth
from studies.common import markdown, publish, table
from studies.methylseg_truth import ADULT, DEEP, SHALLOW, STEM_CELL, bases, f1, measured, pmds, segment

REAL = {"h1_chr21_hg18": "under 0.3 Mb", "imr90_chr22_hg38": 0.83, "imr90_chr22_hg18": 0.88, "imr90_chr21_hg18": 0.92}
PLANTED = {
    "Deep": (0.4, DEEP, STEM_CELL),
    "Shallow": (0.4, SHALLOW, STEM_CELL),
    "Few": (0.05, DEEP, STEM_CELL),
    "Shallow, in adult tissue": (0.4, SHALLOW, ADULT),
    "None": (0, DEEP, STEM_CELL),
    "None, in adult tissue": (0, DEEP, ADULT),
}


def score(sample: Sample, known: pd.DataFrame, **options: object) -> str:
    called = pmds(segment(sample, **options))
    return f"{f1(called, known):.3f}" if len(known) else f"{bases(called) / 1e6:.2f} Mb"


def real_sequencing(rng: np.random.Generator) -> pd.DataFrame:
    second_opinion, rows = table("segmentation/alpha_hmm_pmds"), []
    for name, target in REAL.items():
        counts, known = table(f"segmentation/{name}"), second_opinion[second_opinion["sample"] == name]
        kept = 10 / counts["coverage"].mean()
        meth = rng.binomial(counts["meth"], kept)
        thinned = counts.assign(meth=meth, coverage=meth + rng.binomial(counts["coverage"] - counts["meth"], kept))
        scores = [score(measured(name, each), known) for each in (counts, thinned)]
        rows.append([name, target, *scores, score(measured(name, counts), known, method="published")])
    return pd.DataFrame(rows, columns=["Sample", "Target", "Default", "Default, thinned to 10x", "`published`"])


def planted_sequencing(rng: np.random.Generator) -> pd.DataFrame:
    sites, rows = truth.genome(rng, 500_000), []
    for name, (share, level, background) in PLANTED.items():
        known = truth.plant(rng, sites, share)
        beta = truth.methylome(rng, sites, known, level, background)
        samples = [truth.sequence(rng, "s", sites, beta, depth) for depth in (30, 10, 5)]
        scores = [*(score(sample, known) for sample in samples), score(samples[0], known, method="published")]
        rows.append([name, 0.97 if share else "", *scores])
    return pd.DataFrame(rows, columns=["PMDs", "Target", "30x", "10x", "5x", "`published`, 30x"])


def colon_pairs() -> pd.DataFrame:
    betas = table("segmentation/tcga_coad_chr21_hg19")
    patients = [name[:12] for name in betas if name.endswith("-11A")]
    names = [f"{patient}-{tissue}" for patient in patients for tissue in ("01A", "11A")]
    pairs = pd.DataFrame({"Patient": patients})
    for method in "calibrated", "published":
        samples = [measured(name, betas) for name in names]
        found = analyse("methylseg", samples, make_design({"sample": names}), method=method).result.tables
        pairs[[f"Tumour, `{method}`", f"Normal, `{method}`"]] = found["samples.tsv"]["pmd_mb"].values.reshape(-1, 2)
    return pairs.round(2)


def planted_arrays(rng: np.random.Generator, positions: pd.DataFrame) -> pd.DataFrame:
    probes = positions[~positions["chrom"].isin(["chrX", "chrY"])].sort_values(["chrom", "pos"])
    rows = []
    for (tissue, cohort), (share, loss) in product(
        [("Blood", "blood_gse42861"), ("Colon", "tcga_coad")], [(0, 0.4), (0.4, 0.2), (0.4, 0.4)]
    ):
        sheet, betas = table(f"arrays/{cohort}_samples"), table(f"arrays/{cohort}_beta")
        scores = []
        for donor in rng.choice(sheet["sample"][sheet["group"].isin(["control", "normal"])], 5, replace=False):
            normal = betas[["probe", donor]].set_axis(["probe", "beta"], axis=1).merge(positions)
            known = truth.plant(rng, probes, share, size=2e6)
            sample = make_sample("s", probes, truth.array_betas(rng, probes, normal, known, loss))
            cut, whole = pmds(segment(sample)), pmds(segment(sample, max_gap=1_000_000))
            called, real = truth.inside(probes, cut), truth.inside(probes, known)
            by_probe = 2 * (called & real).sum() / (called.sum() + real.sum()) if share else np.nan
            scores.append([called[~real].mean(), by_probe, *(f1(each, known) for each in (cut, whole))])
        false, *f1s = np.array(scores).T
        spread = f"{false.mean():.1%} ({false.min():.1%} to {false.max():.1%})"
        rows.append(
            [tissue, f"{loss:.0%}" if share else "no PMDs", spread, *(each.mean() if share else "" for each in f1s)]
        )
    columns = ["Probes outside PMDs that are called", "F1 by probe", "F1 by base", "F1 by base, `max_gap` 1 Mb"]
    return pd.DataFrame(rows, columns=["Betas", "Loss in PMDs", *columns])


def imr90_as_array(positions: pd.DataFrame) -> tuple[int, float, float]:
    """Probes, precision and recall when only the array's CpGs of a sequenced sample are used."""
    name = "imr90_chr22_hg38"
    counts, known = table(f"segmentation/{name}"), table("segmentation/alpha_hmm_pmds").query("sample == @name")
    counts = counts[(counts["start"] + 1).isin(positions.query("chrom_hg38 == 'chr22'")["pos_hg38"])]
    called = pmds(segment(measured(name, counts), max_gap=1_000_000))
    both = truth.shared_bases(called, known)
    return len(counts), both / bases(called), both / bases(known)


def main() -> None:
    rng, positions = np.random.default_rng(2026), table("arrays/hm450_positions")
    pairs = colon_pairs()
    more = [(pairs.iloc[:, column] > pairs.iloc[:, column + 1]).sum() for column in (1, 3)]
    n_probes, precision, recall = imr90_as_array(positions)
    text = f"""
## methylseg

### PMDs in sequencing data

Base-pair F1, or the megabases called where there are no PMDs. The real samples are
from Lister et al. 2009. H1 stem cells have no PMDs. IMR90 is scored against a re-implementation of MethylSeekR's
alpha HMM, which is a second opinion and not the truth. The PMD share and the cost of a boundary were each chosen from
three values on these same four samples.

{markdown(real_sequencing(rng))}

Simulated chromosomes of 500,000 CpGs. Outside islands, methylation averages 0.87, or 0.81 with a wider spread in adult
tissue; it averages 0.45 in deep PMDs and 0.65 in shallow ones. PMDs cover 40% of the chromosome, or 5% if few.

{markdown(planted_sequencing(rng))}

### PMDs in arrays

Megabases of PMD on chr21 (3,010 probes of the 450K array) in eight TCGA colon tumours and the same patients' normal
tissue. The target is more in the tumour: the default meets it in {more[0]} of 8 pairs, and `published` in {more[1]}.
No real array has known PMDs, so this checks the direction only.

{markdown(pairs)}

Simulated arrays on the real positions of the 450K's autosomal probes. Each probe draws its beta from those of one real
normal sample (500 probes) that have the same relation to islands. Figures are means over five donors, with the range.
Regions stop at gaps of over 100 kb, which hold a third of the genome, so the F1 by base cannot reach 1.

{markdown(planted_arrays(rng, positions))}

Real IMR90 counts at only the {n_probes:,} CpGs of the chr22 sample that the 450K measures, with `max_gap` 1 Mb, against
the alpha HMM on all CpGs: precision {precision:.2f}, recall {recall:.2f}. Most of those PMDs are under 500 kb long and
hold few probes.
"""
    publish("methylseg", text)


if __name__ == "__main__":
    main()
