"""The same three CpGs as each program writes them, with the options that change its columns."""

import gzip

import numpy as np
import pytest

from tests.ingesting import ingested, refusal, sheet_of

# The forward C from 1, then methylated and all reads on the forward and on the reverse strand.
CPGS = [(101, (3, 4), (1, 6)), (201, (0, 5), (2, 2)), (301, (7, 7), (5, 9))]
SUMS = {pos: (forward[0] + reverse[0], forward[1] + reverse[1]) for pos, forward, reverse in CPGS}

# p is the position from 1 and z from 0; m, u and n are methylated, unmethylated and all reads.
BY_CYTOSINE = {
    "bismark-report": "chr1 {p} {s} {m} {u} CG CGA CGAT CGATT CGATTA",
    "bismark-report with --ff": "chr1 {p} {s} {m} {u} CG CGA CGAT CGATT",
    "methyldackel": "chr1 {z} {p} {pc:.0f} {m} {u}",
    "biscuit": "chr1 {z} {p} {f:.3f} {n}",
    "biscuit-context": "chr1 {z} {p} {b} CG CG AACGT {f:.3f} {n}",
    "biscuit-context-counts": "chr1 {z} {p} {b} CG CG AACGT {pc:.0f} {m} {u}",
    "allc": "1 {p} {s} CGA {m} {n} 1",
    "allc with a base before": "1 {p} {s} ACGA {m} {n} 1",
    "allc with SNP columns": "1 {p} {s} CGA {m} {n} 1 4,4,4 0,0,0",
    "cgmap": "chr1 {b} {p} CG CG {f:.2f} {m} {n}",
    "dnmtools": "chr1 {z} {s} CpG {f:.6g} {n}",
    "methylkit": "chr1.{p} chr1 {p} {r} {n} {pc:.2f} {pu:.2f}",
    "methylkit with fractions": "chr1.{p} chr1 {p} {r} {n} {f:.6f} {fu:.6f}",
    "methylkit-tabix": "chr1 {p} {p} {s} {n} {m} {u}",
    "modkit": "chr1 {z} {p} m,CG,0 {n} {s} {z} {p} 255,0,0 {n} {pc:.2f} {m} {u} 0 0 0 0 0",
    "modkit with --bedrmod": "chr1 {z} {p} m {n} {s} {z} {p} 255,0,0 1{n} {pc:.2f} {m} 0 {u} 0 10 0 0",
    "methylkit-tabix without strands": "chr1 {p} {p} * {n} {m} {u}",
    "encode without strands": "chr1 {z} {p} . {n} . {z} {p} 0,255,0 {n} {pc:.0f}",
}
MODKIT = BY_CYTOSINE["modkit"]
BEDMETHYL = "chr1 {z} {p} NAME {n} {s} {z} {p} 255,0,0 {n} {pc:.2f}"
METHBAT = "chr1 {z} {p} m 0 . {pc:.1f} HAP {n} {m} {u} 0 0 0.9 0.1"
BY_CPG = {
    "biscuit after mergecg": "chr1 {z} {e} {f:.3f} {n} C:0.750:4,G:0.167:6",
    "biscuit-counts": "chr1 {z} {e} {pc:.0f} {m} {u} C:0.750:4,G:0.167:6",
    "dnmtools after sym": "chr1 {z} + CpG {f:.6g} {n}",
    "methbat": "\n".join(METHBAT.replace("HAP", each) for each in ("Total", "hap1", "hap2")),
    "pb-cpg-tools of one haplotype": "chr1 {z} {p} {pc:.1f} hap2 {n} {m} {u} {pc:.1f}",
}


def row(template, p, counts, minus=False):
    m, n = counts
    shares = {"f": m / n, "fu": 1 - m / n, "pc": 100 * m / n, "pu": 100 - 100 * m / n}
    strand = {"s": "+-"[minus], "b": "CG"[minus], "r": "FR"[minus]}
    return template.format(p=p, z=p - 1, e=p + 1, m=m, u=n - m, n=n, **shares, **strand).replace(" ", "\t") + "\n"


def rows(template):
    return "".join(row(template, pos, plus) + row(template, pos + 1, minus, True) for pos, plus, minus in CPGS)


@pytest.fixture
def sample(tmp_path):
    def write(content, name="a.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return sheet_of(tmp_path / "samples.csv", "a", file=[name])

    return write


def counts(found):
    reads = found.coverage["a"].droplevel(0)
    return {pos: (round(beta * n), n) for (pos, n), beta in zip(reads.items(), found.beta["a"], strict=True)}


@pytest.mark.parametrize("name", BY_CYTOSINE | BY_CPG)
def test_a_layout_is_recognised_and_gives_the_counts(sample, name):
    content = rows(BY_CYTOSINE[name]) if name in BY_CYTOSINE else "".join(row(BY_CPG[name], *x) for x in SUMS.items())
    found = ingested(input=sample(content))
    assert counts(found) == SUMS
    assert found.cohort.facts["format"] == f"{name.split()[0]} (1)"


OTHER_CONTEXTS = {
    "bismark-report": ("CG CGA", "CHG CAG", "CHH CAT"),
    "allc": ("CGA", "CAG", "CAT"),
    "cgmap": ("CG CG", "CHG CA", "CHH CA"),
    "dnmtools": ("CpG", "CXG", "CHH"),
    "modkit": ("m,CG,0", "m,CHG,0", "m,CHH,0"),
}


@pytest.mark.parametrize("name", OTHER_CONTEXTS)
def test_one_context_is_taken_and_the_others_are_counted(sample, name):
    template, (cg, chg, chh) = BY_CYTOSINE[name], OTHER_CONTEXTS[name]
    others = [(chg, 400, False), (chg, 402, True), (chh, 500, True)]
    sheet = sample(rows(template) + "".join(row(template.replace(cg, x), p, (1, 8), minus) for x, p, minus in others))
    found = ingested(input=sheet)
    assert counts(found) == SUMS
    assert {each.reason[:3]: each.count for each in found.cohort.left_out} == {"CHG": 2, "CHH": 1}
    assert counts(ingested(input=sheet, context="CHG")) == {400: (1, 8), 402: (1, 8)}


COVERAGE = rows("chr1 {p} {p} {pc:.0f} {m} {u}")


@pytest.mark.parametrize(
    ("name", "preamble", "message"),
    [
        ("a.NOMe.GpC.cov", "", ".NOMe.CpG.cov"),
        ("a.gch.bed", "", "holds GpC methylation"),
        ("CHH_context_a.bismark.cov", "", "give --context CHH"),
        ("a_CHG.bedGraph", "", "give --context CHG"),
        ("a.txt", 'track type="bedGraph" description="a CHH methylation levels"\n', "give --context CHH"),
    ],
)
def test_a_file_of_other_cytosines_is_not_taken_for_cpgs(sample, name, preamble, message):
    assert message in refusal(input=sample(preamble + COVERAGE, name))


@pytest.mark.parametrize("name", ["a.NOMe.CpG.cov", "CHH_patient.cov", "day9_GPC.cov"])
def test_a_samples_own_name_says_nothing_of_its_context(sample, name):
    assert counts(ingested(input=sample(COVERAGE, name))) == SUMS


def test_a_file_must_say_that_it_holds_another_context(sample):
    assert "does not say that it holds CHH" in refusal(input=sample(COVERAGE), context="CHH")
    assert len(counts(ingested(input=sample(COVERAGE, "a_CHH.cov"), context="CHH"))) == 6


@pytest.mark.parametrize(("step", "context"), [(-1, "GpC"), (2, "CHG")])
def test_the_strands_give_other_cytosines_away(sample, step, context):
    template = BY_CYTOSINE["modkit"].replace("m,CG,0", "m")
    content = "".join(row(template, p, (1, 4)) + row(template, p + step, (1, 4), True) for p in range(100, 2000, 50))
    assert f"holds {context} methylation" in refusal(input=sample(content))


def test_the_strands_tell_chh_from_gpc(sample):
    genome = "".join(np.random.default_rng(1).choice(list("ACGT"), 3000))
    sites = [(i, False) for i in range(2, 2998) if genome[i] == "C" and "G" not in genome[i + 1 : i + 3]]
    sites += [(i, True) for i in range(2, 2998) if genome[i] == "G" and "C" not in genome[i - 2 : i]]
    content = "".join(row(BEDMETHYL.replace("NAME", "."), pos, (1, 4), minus) for pos, minus in sorted(sites))
    assert "holds CHH methylation" in refusal(input=sample(content))


@pytest.mark.parametrize(("kept", "other"), [("m", "h"), ("5mC", "5hmC")])
def test_5hmc_is_dropped_from_a_bedmethyl_of_eleven_columns(sample, kept, other):
    content = rows(BEDMETHYL.replace("NAME", kept)) + rows(BEDMETHYL.replace("NAME", other))
    assert counts(ingested(input=sample(content))) == SUMS


def test_a_table_for_dss_may_have_a_row_for_each_strand(sample):
    assert counts(ingested(input=sample("chr\tpos\tN\tX\n" + rows("chr1 {p} {n} {m}")))) == SUMS


def test_modkits_header_may_stand_above_mixed_delimiters(sample):
    header = "chrom start end name score strand start end color valid percent mod canonical other del fail diff nocall"
    lines = ["\t".join(line.split(maxsplit=9)) for line in [header, *rows(MODKIT).replace("\t", " ").splitlines()]]
    assert counts(ingested(input=sample("\n".join(lines)))) == SUMS


def test_modkits_bedgraph_of_5mc_on_both_strands_is_read(sample):
    content = "".join(row(BY_CYTOSINE["biscuit"], *each) for each in SUMS.items())
    assert counts(ingested(input=sample(content, "s1_m_CG0_combined.bedgraph"))) == SUMS


TRACK = 'track type="bedGraph" description="{}"\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s1_h_CG0_combined.bedgraph", rows(BY_CYTOSINE["biscuit"]), "holds 5hmC"),
        ("m_negative.bedgraph", rows(BY_CYTOSINE["biscuit"]), "one strand alone"),
        ("a", rows(MODKIT.replace("m,CG,0", "m,-,C")), "patterns of pileup-hemi"),
        ("a_DRACH.cov", COVERAGE, "holds DRACH"),
        ("a", "Bismark methylation extractor\nread1\t+\tchr1\t101\tZ\nread2\t-\tchr1\t101\tz\n", "read by read"),
        ("a", TRACK.format("a CpG methylation counts") + rows("chr1 {z} {p} 1"), "--counts or --logit"),
        ("a", TRACK.format("a CpG logit transformed methylation fractions") + rows("chr1 {z} {p} -0.4"), "--logit"),
        ("a", TRACK.format("merged Methylation metrics") + "chr1\t100\t103\t25\t1\t3\n", "rows are CHG"),
        ("a", "track type=bedGraph\n" + rows("chr1 {z} {p} {pc:.1f}"), "not its bedGraph"),
        ("a", rows("chr1 {b} {p} CG CG 0 {u} {m} 0 0 0 0 0 0 0 {f:.2f}"), "is an ATCGmap"),
        ("a", rows("chr1 {p} {p}0 * {n} {m} {u}"), "tiles or regions"),
        ("a", rows("chr1 {p} {p} {s} {n} {m} {u} {n} {m} {u}"), "several samples"),
    ],
    ids=lambda value: value[:20],
)
def test_a_programs_other_files_are_refused_with_the_cause(sample, name, content, message):
    assert message in refusal(input=sample(content, name))


def test_a_report_that_counts_from_zero_is_moved(sample):
    template = "chr1 {z} {s} {m} {u} CG CGA"
    first = "".join(f"chr1\t{pos}\t+\t0\t0\tCG\tCGC\n" for pos in (10468, 10470))
    assert counts(ingested(input=sample(rows(template) + first), genome="hg38")) == SUMS
    assert counts(ingested(input=sample(rows(template)), genome="other", format="bismark-report-zero")) == SUMS


@pytest.mark.parametrize(("name", "cell"), [("a.beta", "u1"), ("a.lbeta", "<u2")])
@pytest.mark.parametrize("listing", ["chr1\t{p}\t{i}\n", "chr1\t{z}\t{e}\n"])
def test_wgbstools_counts_take_their_places_from_the_list(sample, tmp_path, name, cell, listing):
    lines = [listing.format(p=p, z=p - 1, e=p + 1, i=i) for i, p in enumerate([*SUMS, 401], 1)]
    (cpgs := tmp_path / "CpG.bed.gz").write_bytes(gzip.compress("".join(lines).encode()))
    content = np.array([*SUMS.values(), (0, 0)], cell).tobytes()
    assert counts(ingested(input=sample(content, name), cpg_sites=cpgs)) == SUMS
    assert "as --cpg_sites" in refusal(input=sample(content, name))
    assert "is shorter than" in refusal(input=sample(content[:-2], name), cpg_sites=cpgs)


def test_a_list_in_another_order_cannot_place_wgbstools_counts(sample, tmp_path):
    (cpgs := tmp_path / "cpgs.bed").write_text("chr10\t100\t102\nchr2\t100\t102\n")
    assert "is not sorted as wgbstools" in refusal(input=sample(bytes([1, 2, 3, 4]), "a.beta"), cpg_sites=cpgs)
