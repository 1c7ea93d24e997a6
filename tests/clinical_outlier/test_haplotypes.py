"""Haplotype files as the callers write them, from the sheet to the patient's page."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import epiloom
from epiloom_clinical_outlier.haplotypes import DIFFER, UNCLEAR, compare
from epiloom_clinical_outlier.options import ScreenOptions
from studies.clinical_cohort import simulate

SITES = simulate(4, {}, probes=300).sites.query("chrom != 'chrX'").reset_index(drop=True)
IC2 = "KCNQ1OT1:TSS-DMR"
# At KCNQ1OT1: the beta and the reads of each haplotype, and of the reads that have no phase.
DEFECTS = {
    "healthy": [(0.9, 15), (0.05, 15), (0.5, 0)],
    "epimutation": [(0.03, 15), (0.03, 15), (0.5, 0)],
    "isodisomy": [(0, 0), (0, 0), (0.03, 30)],
    "deletion": [(0, 0), (0, 0), (0.03, 15)],
    "unphased": [(0, 0), (0, 0), (0.48, 30)],
}


def reads_of(kind, rng):
    """Methylated and all reads by type of row. Which haplotype is the methylated one differs from locus to locus."""
    swapped = SITES["gene"].map({gene: rng.random() < 0.5 for gene in SITES["gene"].unique()}).to_numpy()
    beta = np.where(
        SITES["gene"] == "", np.resize([0.05, 0.5, 0.85], len(SITES)), np.where([swapped, ~swapped], 0.9, 0.05)
    )
    beta, depth = np.vstack([beta, beta[:1]]), np.repeat([[15], [15], [0]], len(SITES), axis=1)
    at = (SITES["gene"] == "KCNQ1OT1").to_numpy()
    beta[:, at], depth[:, at] = np.array(DEFECTS[kind]).T[:, :, None]
    counts = np.stack([rng.binomial(depth, beta), depth], axis=2)
    return {"Total": counts.sum(axis=0), "hap1": counts[0], "hap2": counts[1]}


def rows(format, part, counts):
    for chrom, pos, (m, n) in zip(SITES["chrom"], SITES["pos"], counts.tolist(), strict=True):
        if n:
            span, share = [chrom, pos - 1, pos], round(100 * m / n, 1)
            cells = {
                "modkit": [*span, "m", n, ".", pos - 1, pos, "255,0,0", n, share, m, n - m, 0, 0, 0, 0, 0],
                "pb-cpg-tools": [*span, share, part, n, m, n - m, share],
                "methbat": [*span, "m", int(10 * share), ".", share, part, n, m, n - m, 0, 0, 0.9, 0.1],
            }[format]
            yield "\t".join(map(str, cells)) + "\n"


def write(folder, kinds, format="modkit"):
    """A sheet's rows. MethBat holds all three types in one file."""
    sheet = []
    for number, (name, kind) in enumerate(kinds.items()):
        files = []
        for part, counts in reads_of(kind, np.random.default_rng(number)).items():
            files.append(f"{name}.bed" if format == "methbat" else f"{name}.{part}.bed")
            with (folder / files[-1]).open("a") as file:
                file.writelines(rows(format, part, counts))
        sheet.append([name, *files])
    return pd.DataFrame(sheet, columns=["sample", "file", "Haplotype1", "Haplotype2"])


def run(folder, sheet, **options):
    sheet.to_csv(folder / "samples.csv", index=False)
    out = epiloom.run(
        input=folder / "samples.csv", genome="hg19", engines="clinical-outlier", outdir=folder / "out", **options
    ).outdir
    names = "samples", "haplotypes"
    return [pd.read_csv(out / "clinical-outlier" / f"{name}.tsv", sep="\t", index_col=0) for name in names]


@pytest.mark.parametrize("format", ["modkit", "pb-cpg-tools", "methbat"])
def test_haplotypes_need_no_controls(tmp_path, format):
    samples, haplotypes = run(tmp_path, write(tmp_path, {"well": "healthy", "ill": "epimutation"}, format))
    assert samples["result"].to_dict() == {"ill": "abnormal", "well": "normal"}
    assert samples.at["ill", "abnormal_loci"] == f"{IC2} loss"
    assert haplotypes["state"].value_counts().to_dict() == {"differ": 33, "both unmethylated": 1}
    counts = reads_of("healthy", np.random.default_rng(0))["hap2"][SITES["gene"] == "KCNQ1OT1"].sum(axis=0)
    found = haplotypes.query("locus == @IC2").loc["well"]
    assert (found["beta_2"], found["reads_2"]) == pytest.approx((counts[0] / counts[1], 15))
    assert "No: both unmethylated" in (tmp_path / "out" / "patients" / "ill.html").read_text()


def test_with_controls_depth_and_phase_suggest_a_cause(tmp_path):
    controls = {f"control{number}": "healthy" for number in range(10)}
    kinds = controls | {kind: kind for kind in DEFECTS} | {"copied": "healthy", "lost": "healthy"}
    sheet = write(tmp_path, kinds).set_index("sample", drop=False)
    sheet.loc[list(controls), ["Haplotype1", "Haplotype2"]] = None
    sheet.loc["copied", "Haplotype2"], sheet.loc["lost", "Haplotype2"] = "copied.hap1.bed", "absent.bed"
    sheet["group"] = np.where(sheet["sample"].isin(controls), "control", "patient")
    samples, haplotypes = run(tmp_path, sheet, phenotype="group", baseline="control")
    for cause in ("epimutation", "isodisomy", "deletion"):
        assert samples.at[cause, "abnormal_loci"] == f"{IC2} loss"
        assert cause in haplotypes.query("locus == @IC2").at[cause, "suggests"]
    assert samples.loc[["healthy", "unphased", "copied", "lost"], "result"].tolist() == ["normal"] * 2 + ["no-call"] * 2
    assert "not two haplotypes" in samples.at["copied", "reason"] and "absent.bed" in samples.at["lost", "reason"]


def test_one_haplotype_file_alone_is_refused(tmp_path):
    with pytest.raises(epiloom.InputError, match="Give both haplotype files"):
        run(tmp_path, write(tmp_path, {"a": "healthy"}).drop(columns="Haplotype2"))


@given(st.integers(4, 60), st.floats(0, 0.25), st.booleans())
def test_a_haplotype_counts_as_its_reads_at_one_cpg(reads, share, gain):
    methylated = int(share * reads)
    beta = np.full(2, 1 - methylated / reads if gain else methylated / reads)
    state, p = compare(beta, np.full(2, reads), ScreenOptions())
    assert p == pytest.approx(stats.binom.cdf(methylated, reads, 0.75))
    assert state == (UNCLEAR if p >= 0.001 else "both methylated" if gain else "both unmethylated")


def test_the_range_of_a_real_healthy_sample_is_never_alike():
    """NanoImprint's sample: its least distinct loci."""
    states = [compare(np.array(beta), np.full(2, 15), ScreenOptions())[0] for beta in [(0.77, 0.25), (0.74, 0.49)]]
    assert states == [DIFFER, UNCLEAR]
