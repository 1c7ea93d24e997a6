"""How well methylseg finds PMDs, in real and simulated sequencing and arrays."""

from itertools import product

import numpy as np
import pandas as pd

from epiloom import Sample, make_sample
from studies import methylseg_truth as truth
from studies.common import markdown, publish, table
from studies.methylseg_truth import PLANTED, bases, f1, measured, pmds, segment

REAL = ["h1_chr21_hg18", "imr90_chr22_hg38", "imr90_chr22_hg18", "imr90_chr21_hg18"]
ARRAYS = {
    "cortex": ("Normal cortex, chr22", True),
    "colon": ("Normal colon, chr21", True),
    "tumours": ("Colon tumours, chr21", True),
    "oesophagus": ("Controls of an oesophageal study, 2 Mb of chr10", False),
    "men": ("Men's blood, chrX", False),
}


def score(sample: Sample, known: pd.DataFrame, **options: object) -> str:
    called = pmds(segment(sample, **options))
    return f"{f1(called, known):.3f}" if len(known) else f"{bases(called) / 1e6:.2f} Mb"


def real_sequencing(rng: np.random.Generator) -> pd.DataFrame:
    second_opinion, rows = table("segmentation/alpha_hmm_pmds"), []
    for name in REAL:
        counts, known = table(f"segmentation/{name}"), second_opinion[second_opinion["sample"] == name]
        kept = 10 / counts["coverage"].mean()
        meth = rng.binomial(counts["meth"], kept)
        thinned = counts.assign(meth=meth, coverage=meth + rng.binomial(counts["coverage"] - counts["meth"], kept))
        scores = [score(measured(name, each), known) for each in (counts, thinned)]
        rows.append([name, *scores, score(measured(name, counts), known, method="published")])
    return pd.DataFrame(rows, columns=["Sample", "Default", "Default, thinned to 10x", "`published`"])


def planted_sequencing(rng: np.random.Generator) -> pd.DataFrame:
    sites, rows = truth.genome(rng, 500_000), []
    for name, (share, level, background) in PLANTED.items():
        known = truth.plant(rng, sites, share)
        beta = truth.methylome(rng, sites, known, level, background)
        samples = [truth.sequence(rng, "s", sites, beta, depth) for depth in (30, 10, 5)]
        scores = [*(score(sample, known) for sample in samples), score(samples[0], known, method="published")]
        rows.append([name, *scores])
    return pd.DataFrame(rows, columns=["PMDs", "30x", "10x", "5x", "`published`, 30x"])


def real_arrays() -> pd.DataFrame:
    rows = []
    for name, (words, tuned) in ARRAYS.items():
        found, undecided = truth.real_arrays(name), truth.real_arrays(name, min_share=0)
        shares = f"{found['candidate_share'].min():.1%} to {found['candidate_share'].max():.1%}"
        rows.append(
            [words, tuned, len(found), shares, *(int((each["n_pmds"] > 0).sum()) for each in (found, undecided))]
        )
    columns = ["Tuned on", "Samples", "Share in candidates", "With PMDs", "With PMDs if `min_share` is 0"]
    return pd.DataFrame(rows, columns=["Arrays", *columns])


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
    h1 = score(measured(REAL[0], table(f"segmentation/{REAL[0]}")), positions[:0], min_share=0)
    n_probes, precision, recall = imr90_as_array(positions)
    text = f"""
## methylseg

### PMDs in sequencing data

Base-pair F1, or the megabases called where there are no PMDs. The real samples are
from Lister et al. 2009. H1 stem cells have no PMDs. IMR90 is scored against a re-implementation of MethylSeekR's
alpha HMM, which is a second opinion and not the truth. `pmd_share`, `min_share` and the cost of a boundary were
chosen on these same four samples, so the table flatters them, and no other real genome was at hand. H1 gives {h1}
with `min_share` 0, and that too was measured on the sample that the rule was tuned to.

{markdown(real_sequencing(rng))}

Simulated chromosomes of 500,000 CpGs. Outside islands, methylation averages 0.87, or 0.81 with a wider spread in adult
tissue; it averages 0.45 in deep PMDs and 0.65 in shallow ones. PMDs cover 40% of the chromosome, or 5% if few.

{markdown(planted_sequencing(rng))}

### PMDs in arrays

Real 450K arrays, none of which has known PMDs. `min_share` was set at about twice the largest share in the normal
cortex and colon, with the tumours in view, so only the other rows test it. The comparison with shuffled values was
set on the same tumours and on the simulated colon below.

{markdown(real_arrays())}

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
